#include <fmt/format.h>

#include <pmgpu/maintenance.hpp>

#include "support/store/media.hpp"

namespace pmgpu::test {
namespace {

class PinTest : public MediumTest {
 protected:
  static void close(Namespace& ns) { static_cast<void>(Namespace(std::move(ns))); }
  [[nodiscard]] std::uint64_t place_of(std::string_view name) const {
    return record_of(ns_.array(name)).data_offset;
  }
  void restart_writer() {
    close(ns_);
    ns_ = medium_.open(Mode::write);
  }
  void churn_until_a_new_log() {
    const auto log = [&] { return store_of(ns_)->reread().superblock.log_generation; };
    for (const std::uint64_t first = log(); log() == first;) put(ns_, "churn", Bytes(9000, 7));
  }

  Namespace ns_ = medium_.create();
};
ON_ALL_MEDIA(PinTest);

TEST_P(PinTest, AReaderLocksNoArray) {
  put(ns_, "x", {1});
  const Namespace reader = medium_.open();
  EXPECT_FALSE(medium_.raw(Mode::read)->locks().held_by_others({kHeaderBytes, kLargestSize}));
}

TEST_P(PinTest, LaterWritersAndLogsKeepWhatAReaderHasUntilItGoes) {
  put(ns_, "x", random_bytes(9000, 1));
  const std::uint64_t place = place_of("x");
  Namespace reader = medium_.open();
  write_to(ns_, "x", 0, random_bytes(9000, 2));
  erase(ns_, "x");
  for (int round = 0; round < 2; ++round) {
    restart_writer();
    churn_until_a_new_log();
  }
  EXPECT_EQ(get(reader, "x"), random_bytes(9000, 2));
  close(reader);
  for (const char* name : {"a", "b", "c", "d"}) {
    put(ns_, name, Bytes(9000));
    if (place_of(name) <= place + 16_KiB && place <= place_of(name) + 16_KiB) return;
  }
  ADD_FAILURE() << "its space was not reused";
}

TEST_P(PinTest, WhatNoReaderHasSeenIsReusedAtOnce) {
  put(ns_, "x", Bytes(100'000, 1));
  const Namespace early = medium_.open();
  std::set<std::uint64_t> places;
  for (std::uint8_t round = 2; round < 20; ++round) {
    put(ns_, "x", Bytes(100'000, round));
    places.insert(place_of("x"));
  }
  EXPECT_EQ(places.size(), 2U);
  EXPECT_EQ(get(early, "x"), Bytes(100'000, 1));
}

TEST_P(PinTest, AnArrayThatTwoGenerationsShowOutlastsEitherReader) {
  for (const std::size_t leaving : {0, 1}) {
    put(ns_, "x", random_bytes(9000, leaving));
    std::vector<Namespace> readers;
    while (readers.size() < 2) {
      put(ns_, "other", {1});
      readers.push_back(medium_.open());
    }
    erase(ns_, "x");
    close(readers[leaving]);
    for (int i = 0; i < 5; ++i) put(ns_, fmt::format("{} {}", leaving, i), Bytes(9000, 7));
    EXPECT_EQ(get(readers[1 - leaving], "x"), random_bytes(9000, leaving));
  }
}

TEST_P(PinTest, NoWriterOpensBehindTheCommitOfAReader) {
  Page before;
  medium_.raw(Mode::read)->read(0, before);
  put(ns_, "x", {1});
  close(ns_);
  Namespace reader = medium_.open();
  for (const std::uint64_t offset : kSuperblockOffsets) medium_.overwrite(offset, before);
  EXPECT_FAILS(busy, "has lost", medium_.open(Mode::write));
  close(reader);
  EXPECT_FALSE(medium_.open(Mode::write).contains("x"));
}

TEST_P(PinTest, CompactionStepsAroundWhatOnlyAReaderStillHas) {
  for (const char* name : {"x", "y"}) put(ns_, name, random_bytes(50'000, name[0]));
  const Namespace reader = medium_.open();
  erase(ns_, "x");
  put(ns_, "z", random_bytes(9000, 3));
  close(ns_);
  const SpaceReport report = compact_namespace(medium_.path());
  ASSERT_EQ(report.skipped.size(), 1U);
  EXPECT_EQ(report.skipped[0].name, "y");
  EXPECT_EQ(get(reader, "x"), random_bytes(50'000, 'x'));
}

}  // namespace
}  // namespace pmgpu::test
