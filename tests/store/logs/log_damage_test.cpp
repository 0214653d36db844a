#include <pmgpu/maintenance.hpp>

#include "store/open_medium.hpp"
#include "support/store/devices.hpp"
#include "support/store/logs.hpp"

namespace pmgpu::test {
namespace {

/// Each of `records_` is a frame of one block in the slab.
class LogDamageTest : public DevicesTest {
 protected:
  LogDamageTest() { log_.emplace(Log::open_or_create(ns_, "log")); }

  void fill() {
    for (const Bytes& record : records_) append_to(log(), {record});
    slab_ = slab_in(ns_);
    slab_.reservations.clear();
  }
  void mirror() {
    ns_.attach(b_);
    place("log", {a_, b_});
  }
  void crash() {
    stop_writing(ns_);
    log_.reset();
    close();
  }
  void damage(std::uint64_t frame, unsigned device = 0) {
    invert(*open_medium(device == 0 ? a_ : b_, Mode::write),
           {offset_in_device(slab_.data_offset_on(device)) + (frame * kBlockBytes) + 50, 1});
  }
  void lose_a_frame_and_its_copy(std::uint64_t frame = 2) {
    mirror();
    fill();
    crash();
    damage(frame);
    fs::rename(b_, b_ + ".away");
    reopen(a_);
    log_.emplace(ns_, "log");
  }
  Log& log() { return log_.value(); }  // NOLINT(bugprone-unchecked-optional-access): it throws

  void expect_lost(const Namespace& ns, std::uint64_t number) const {
    const Log log(ns, "log");
    EXPECT_EQ(log.end(), records_.size());
    EXPECT_EQ(log.read(0).size(), number);
    EXPECT_FAILS(damaged, "record " + std::to_string(number) + " of 'log' is lost",
                 log.read(number));
    const LogRecords rest = log.read(number + 1);
    ASSERT_EQ(rest.size(), records_.size() - number - 1);
    EXPECT_TRUE(rest.empty() ||
                std::ranges::equal(rest[0], std::as_bytes(std::span(records_[number + 1]))));
    EXPECT_EQ(ns.check().damaged, std::vector<std::string>{"log"});
  }

  std::optional<Log> log_;
  std::vector<Bytes> records_ = numbered_records(6);
  ArrayRecord slab_;
};

TEST_F(LogDamageTest, ADamagedFrameIsNamedAndHidesNoOther) {
  fill();
  EXPECT_TRUE(copy_objects(a_, c_, {.sync = true}).skipped.empty());
  crash();
  damage(2);
  expect_lost(Namespace::open(a_), 2);
  EXPECT_EQ(copy_objects(a_, c_, {.sync = true}).skipped.size(), 1U);
  EXPECT_TRUE(records_of(Log(Namespace::open(c_), "log")) == records_);

  reopen(a_);
  expect_lost(ns_, 2);
  Log again(ns_, "log");
  EXPECT_EQ(append_to(again, records_), 6U);
  ns_.snapshot("merged");
  EXPECT_FALSE(ns_.check({.repair = true}).ok());
  again.truncate(3);
  EXPECT_TRUE(ns_.check().ok());
}

TEST_F(LogDamageTest, ItsWriterKnowsOfTheLastFrameToo) {
  fill();
  damage(5);
  expect_lost(ns_, 5);
  log_.reset();
  expect_lost(ns_, 5);
}

TEST_F(LogDamageTest, CopiesMakeUpForEachOther) {
  mirror();
  fill();
  crash();
  damage(1, 0);
  damage(5, 0);
  damage(3, 1);
  EXPECT_TRUE(records_of(Log(Namespace::open(a_), "log")) == records_);
  reopen(b_);
  EXPECT_TRUE(ns_.check().ok());
  close();
  EXPECT_EQ(contents_without(a_, b_).size(), 1 + records_.size());
}

TEST_F(LogDamageTest, WhatAMissingDeviceMayHaveWaitsForIt) {
  lose_a_frame_and_its_copy();
  EXPECT_FAILS(io, "bring its devices back", append_to(log(), records_));
  EXPECT_FAILS(io, "cannot make a snapshot", ns_.snapshot("s"));
  log_.reset();
  close();
  fs::rename(b_ + ".away", b_);
  reopen(a_);
  EXPECT_TRUE(records_of(Log(ns_, "log")) == records_);
}

TEST_F(LogDamageTest, SoDoesItsLastFrame) {
  lose_a_frame_and_its_copy(5);
  EXPECT_FAILS(io, "bring its devices back", append_to(log(), records_));
}

TEST_F(LogDamageTest, AnUnreadableSegmentStopsNoMergeOfOthers) {
  fill();
  ns_.snapshot("settled");
  ruin([&](std::uint64_t at) { invert(store_of(ns_)->medium_at(0), {at, 1}); },
       record_of(ns_.group("log").array("0.data")), 0);
  for (int round = 0; round < 40; ++round) {
    Log once(ns_, "log");
    append_to(once, records_);
  }
  EXPECT_LT(ns_.group("log").members().size(), 30U);
}

TEST_F(LogDamageTest, ARepairGivesThatUp) {
  lose_a_frame_and_its_copy();
  EXPECT_EQ(ns_.check({.repair = true}).damaged, std::vector<std::string>{"log"});
  EXPECT_EQ(append_to(log(), records_), 6U);
}

TEST_F(LogDamageTest, SettledRecordsAreMendedOrNamed) {
  const std::vector<Bytes> records = numbered_records(1000, 1000);
  append_to(log(), records);
  const ArrayRecord data = record_of(ns_.group("log").array("0.data"));
  Medium& medium = store_of(ns_)->medium_at(0);
  invert(medium, {data.data_offset + 5000, 256_KiB});
  EXPECT_TRUE(records_of(Log(Namespace::open(a_), "log")) == records);
  EXPECT_TRUE(ns_.check({.repair = true}).ok());

  ruin([&](std::uint64_t at) { invert(medium, {at, 1}); }, data, 100 * kBlockBytes);
  std::uint64_t next = 0;
  EXPECT_FAILS(damaged, "record 409 of 'log'", [&] {
    for (;;) next += log().read(next).size();
  }());
  EXPECT_EQ(log().read(414).size(), 586U);
}

TEST_F(LogDamageTest, ALogMovesWhileItIsOpen) {
  fill();
  ns_.attach(b_);
  fill();
  ns_.attach(cache_);
  place("log", {b_, cache_});
  fill();
  EXPECT_EQ(devices_of("log"), (Paths{b_, cache_}));
  EXPECT_TRUE(Namespace::open(a_).check().ok());
  ns_.detach(b_);
  fill();
  EXPECT_EQ(records_of(log()).size(), 24U);
}

// What they overwrite has the same length and the same CRC.
TEST(LogPowerLoss, NoFrameIsTornOrComesBackFromAnEarlierSlab) {
  for (const Hardware hardware : {Hardware::pmem, Hardware::disk}) {
    CrashLab lab(hardware);
    Namespace ns = lab.open_writer();
    for (std::uint64_t round = 0; round < 2; ++round) {
      Log log = Log::open_or_create(ns, "log");
      lab.acknowledged = lab.in_flight = contents_of(ns);
      lab.watch(round == 0 ? 0 : 50);
      for (std::uint64_t number = 0; number < 4; number += 2) {
        const std::vector pair{self_checked_blocks(1, round), self_checked_blocks(2, round + 2)};
        lab.in_flight[record_label("log", number)] = pair[0];
        lab.in_flight[record_label("log", number + 1)] = pair[1];
        lab.acknowledge([&] { append_to(log, pair); });
      }
      lab.in_flight = {};
      lab.acknowledge([&] { erase(ns, "log"); });
      lab.durable.at_sync = nullptr;
    }
    EXPECT_EQ(lab.loss(), "");
  }
}

TEST(LogPowerLoss, AReaderSyncsWhatItShows) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  Log log = Log::open_or_create(ns, "log");
  DurableState seen{.is_disk = true};
  const Log follower(
      wrap(
          Store::open(std::make_unique<PowerLossMedium>(medium.raw(Mode::read), seen), Mode::read)),
      "log");
  for (const std::uint64_t bytes : {10UL, 10UL, 1_MiB}) {
    const std::uint64_t number = append_to(log, {Bytes(bytes)});
    const std::uint64_t before = seen.syncs;
    EXPECT_EQ(follower.read(number).size(), 1U);
    EXPECT_GT(seen.syncs, before);
  }
  append_to(log, {{1}});
  seen.at_sync = [](const Image&) { throw Error(Errc::io, "stopped"); };
  EXPECT_FAILS(io, "stopped", follower.end());
}

TEST(LogPowerLoss, AFailedSyncEndsAppends) {
  CrashLab lab(Hardware::disk);
  Namespace ns = lab.open_writer();
  Log log = Log::open_or_create(ns, "log");
  append_to(log, {{1}});
  lab.durable.at_sync = [](const Image&) { throw Error(Errc::io, "stopped"); };
  EXPECT_FAILS(io, "stopped", append_to(log, {{2}}));
  EXPECT_FAILS(read_only, "stopped", append_to(log, {{3}}));
  EXPECT_EQ(log.end(), 1U);
}

}  // namespace
}  // namespace pmgpu::test
