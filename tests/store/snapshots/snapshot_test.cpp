#include <thread>

#include <pmgpu/maintenance.hpp>

#include "access/maps/views.hpp"
#include "access/processor/cpu_processor.hpp"
#include "store/space/resizing.hpp"
#include "support/store/crash_lab.hpp"

namespace pmgpu::test {
namespace {

using Names = std::vector<std::string>;

class SnapshotTest : public testing::Test {
 protected:
  SnapshotTest() {
    put(ns_, "x", x_);
    put(ns_, "small", {1, 2});
    ns_.snapshot("before");
  }
  [[nodiscard]] Namespace open(std::string_view snapshot = "before") const {
    return Namespace::open_snapshot(medium_.path(), snapshot);
  }
  void reopen() {
    static_cast<void>(Namespace(std::move(ns_)));
    ns_ = medium_.open(Mode::write);
  }

  TestMedium medium_{MediumKind::file};
  Namespace ns_ = medium_.create();
  Bytes x_ = random_bytes(9_MiB + 5, 1);
};

TEST_F(SnapshotTest, ItCostsOnlyTheBlocksThatChangeAndThoseOnce) {
  EXPECT_EQ(ns_.info().snapshot_bytes, 0U);
  for (std::uint8_t value = 0; value < 3; ++value) write_to(ns_, "x", 5_MiB, {value});
  reopen();
  write_to(ns_, "x", 5_MiB + 1, {9});
  EXPECT_EQ(ns_.info().snapshot_bytes, 4 * kBlockBytes);
  EXPECT_TRUE(get(open(), "x") == x_);
  ns_.remove_snapshot("before");
  EXPECT_EQ(ns_.info().snapshot_bytes, 0U);
}

TEST_F(SnapshotTest, RollingSnapshotsBesideAnOldOneTakeBoundedSpace) {
  for (std::uint8_t day = 0; day < 30; ++day) {
    ns_.snapshot(std::to_string(day));
    write_to(ns_, "x", 0, {day});
    write_to(ns_, "x", 8_MiB, {day});
    if (day > 0) ns_.remove_snapshot(std::to_string(day - 1));
  }
  EXPECT_EQ(ns_.info().snapshot_bytes, 16 * kBlockBytes);
  EXPECT_EQ(get(open("29"), "x")[0], 28);
  EXPECT_TRUE(get(open(), "x") == x_);
}

TEST_F(SnapshotTest, AReaderOutlivesItsRemovalAndTheWriter) {
  const Array x = open().array("x");
  write_to(ns_, "x", 0, Bytes(100, 1));
  ns_.remove_snapshot("before");
  reopen();
  write_to(ns_, "x", 1_MiB, Bytes(100, 2));
  erase(ns_, "x");
  put(ns_, "other", Bytes(10_MiB, 3));
  EXPECT_TRUE(x.to_vector<std::uint8_t>() == x_);
  EXPECT_FAILS(not_found, "has none", open());
}

TEST_F(SnapshotTest, RestoringWritesOnlyWhatChangedAndKeepsLaterSnapshots) {
  const std::uint64_t place = record_of(ns_.array("x")).data_offset;
  write_to(ns_, "x", 3_MiB, Bytes(5000, 1));
  erase(ns_, "small");
  put(ns_, "new", {3});
  ns_.snapshot("after");
  const Contents after = contents_of(ns_);
  ns_.restore("before");
  EXPECT_TRUE(contents_of(ns_) == (Contents{{"x", x_}, {"small", {1, 2}}}));
  EXPECT_EQ(record_of(ns_.array("x")).data_offset, place);
  EXPECT_TRUE(contents_of(open("after")) == after);
  ns_.restore("after");
  EXPECT_TRUE(contents_of(medium_.open()) == after && ns_.check().ok());
}

TEST_F(SnapshotTest, AppendingAfterARestoreSparesTheLongerSnapshot) {
  append_to(ns_, "x", Bytes(10, 1));
  ns_.snapshot("short");
  append_to(ns_, "x", Bytes(9000, 2));
  ns_.snapshot("long");
  const Array longer = medium_.open().array("x");
  ns_.restore("short");
  EXPECT_FAILS(changed, "restored", longer.to_vector<std::uint8_t>());
  append_to(ns_, "x", Bytes(9000, 3));
  EXPECT_EQ(get(open("long"), "x").back(), 2);
  EXPECT_TRUE(ns_.check().ok());
}

TEST_F(SnapshotTest, ABlockThatWasTheLastForAWhileGetsItsSumBack) {
  append_to(ns_, "x", Bytes(10, 1));
  ns_.snapshot("short");
  append_to(ns_, "x", Bytes(9000, 2));
  ns_.snapshot("long");
  const Bytes longer = get(ns_, "x");
  ns_.restore("short");
  write_to(ns_, "x", 9_MiB - 9000, {1});
  ns_.restore("long");
  EXPECT_TRUE(get(ns_, "x") == longer);
}

TEST_F(SnapshotTest, CheckFindsDamageThatOnlyASnapshotHasAndRestoreRefusesIt) {
  write_to(ns_, "x", 0, Bytes(4096, 1));
  // A page of each table lies before and behind the data, and then comes its parity.
  const Extent saved = store_of(ns_)->catalog()->snapshots.saved().begin()->second->place;
  for (const std::uint64_t block : {1, 3}) medium_.flip(saved.offset + (block * kBlockBytes));
  EXPECT_EQ(ns_.check().damaged, Names{"x@before"});
  EXPECT_EQ(open().check().damaged, Names{"x"});
  EXPECT_FAILS(damaged, "byte 0", ns_.restore("before"));
  EXPECT_EQ(get(ns_, "x")[0], 1);
}

TEST_F(SnapshotTest, AnArrayThatHasOnlyMovedStaysInItAfterARestore) {
  Transaction tx = ns_.begin();
  tx.write<std::uint8_t>("small", 0, Bytes{9});
  CpuProcessor cpu(AccessOptions{});
  {
    const View view = view_array(cpu, ns_.array("small"), {0, 1});
    EXPECT_FAILS(busy, "mapped", tx.commit());
  }
  ns_.restore("before");
  write_to(ns_, "small", 0, {9});
  EXPECT_EQ(get(open(), "small"), (Bytes{1, 2}));
}

TEST_F(SnapshotTest, RestoringMendsSumsThatOnlyTheLiveArrayHasLost) {
  write_to(ns_, "x", 0, {1});
  for (const std::uint64_t table : record_of(ns_.array("x")).table_offsets) medium_.flip(table);
  ns_.restore("before");
  EXPECT_TRUE(get(ns_, "x") == x_ && ns_.check().ok());
}

TEST_F(SnapshotTest, ItIsReadThoughALogThatACrashLeftIsDamaged) {
  DurableState durable;
  static_cast<void>(Namespace(std::move(ns_)));
  ns_ = wrap(Store::open(std::make_unique<PowerLossMedium>(medium_.raw(), durable), Mode::write));
  durable.at_sync = [syncs = 0](const Image&) mutable {
    if (++syncs == 3) throw Error(Errc::io, "injected");
  };
  EXPECT_FAILS(io, "injected", write_to(ns_, "x", 0, {1}));
  static_cast<void>(Namespace(std::move(ns_)));
  medium_.flip(store_of(medium_.open())->catalog()->redo_log.value_or(ArrayRecord{}).data_offset);
  EXPECT_FAILS(damaged, "half of a batch", get(medium_.open(), "x"));
  EXPECT_TRUE(get(open(), "x") == x_);
}

TEST_F(SnapshotTest, CompactingLeavesWhatItShows) {
  erase(ns_, "x");
  put(ns_, "y", Bytes(5000, 1));
  compact_store(store_of(ns_));
  reopen();
  EXPECT_TRUE(get(open(), "x") == x_);
  ns_.remove_snapshot("before");
  EXPECT_LT(compact_store(store_of(ns_)).size, 1_MiB);
}

TEST_F(SnapshotTest, WhatIsRefusedSaysWhy) {
  EXPECT_FAILS(already_exists, "'before'", ns_.snapshot("before"));
  EXPECT_FAILS(invalid_argument, "name for a snapshot", ns_.snapshot(""));
  EXPECT_FAILS(not_found, "newest is 'before'", ns_.restore("other"));
  EXPECT_FAILS(read_only, "", open().snapshot("other"));
  Edit edit = ns_.edit("x", {.count = 1});
  edit.write<std::uint8_t>(0, Bytes{7});
  EXPECT_FAILS(busy, "open edit", ns_.snapshot("other"));
  EXPECT_FAILS(busy, "open edit", ns_.restore("before"));
  EXPECT_TRUE(get(open(), "x") == x_);
  edit.close();
  EXPECT_EQ(ns_.snapshots().size(), 1U);
}

TEST(Snapshot, AFullNamespaceRefusesAChangeThatItCannotKeepAndCanBeEmptied) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create({.force = true, .max_size = 2_MiB});
  put(ns, "x", Bytes(1_MiB, 1));
  ns.snapshot("s");
  EXPECT_FAILS(no_space, "a snapshot or a running read needs", ns.edit("x"));
  EXPECT_TRUE(ns.array("x").sealed());
  erase(ns, "x");
  EXPECT_FAILS(no_space, "", put(ns, "y", Bytes(1_MiB, 2)));
  ns.remove_snapshot("s");
  put(ns, "y", Bytes(1_MiB, 2));
}

TEST(Snapshot, AFullNamespaceHasRoomToUndoItsRemovals) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create({.force = true, .max_size = 512_KiB});
  EXPECT_TRUE(fails(Errc::no_space, "", [&] {
    for (int i = 0;; ++i) put(ns, std::string(200, 'n') + std::to_string(i), Bytes(3000, 1));
  }));
  const Contents full = contents_of(ns);
  ns.snapshot("s");
  for (const auto& [name, bytes] : full) erase(ns, name);
  ns.restore("s");
  EXPECT_TRUE(contents_of(ns) == full);
}

TEST(PassingSnapshot, NeitherItNorTheWriterWaitsAndItsSpaceComesBack) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  put(ns, "x", Bytes(20'000, 1));
  put(ns, "y", Bytes(20'000, 1));
  {
    const Array elsewhere = passing(medium.open().array("x"));
    write_to(ns, "x", 0, Bytes(20'000, 2));
    const Array here = passing(ns.array("x"));
    ns.edit("x").write<std::uint8_t>(0, Bytes(9000, 3));
    const std::uint64_t saved = ns.info().snapshot_bytes;
    write_to(ns, "y", 0, {2});
    EXPECT_EQ(ns.info().snapshot_bytes, saved);
    EXPECT_TRUE(elsewhere.to_vector<std::uint8_t>() == Bytes(20'000, 1));
    EXPECT_TRUE(here.to_vector<std::uint8_t>() == Bytes(20'000, 2));
  }
  erase(ns, "y");
  EXPECT_EQ(ns.info().snapshot_bytes, 0U);
}

TEST(PassingSnapshot, EachSeesOneStateBesideAWriterThatNeverRests) {
  const TestMedium medium(MediumKind::memory);
  const TempFolder folder("/dev/shm");
  Namespace ns = medium.create();
  for (const char* name : {"x", "y"}) put(ns, name, Bytes(70'000));
  const std::jthread writing([&](const std::stop_token& stop) {
    for (std::uint8_t value = 1; !stop.stop_requested(); ++value) {
      Transaction tx = ns.begin();
      for (const char* name : {"x", "y"}) tx.write<std::uint8_t>(name, 0, Bytes(70'000, value));
      tx.commit();
    }
  });
  for (int round = 0; round < 300; ++round) {
    const Bytes seen = passing(medium.open().array("x")).to_vector<std::uint8_t>();
    ASSERT_TRUE(seen == Bytes(70'000, seen[0]));
    ASSERT_TRUE(copy_objects(medium.path(), folder / "backup.pm", {.sync = true}).skipped.empty());
    const Namespace backup = Namespace::open(folder / "backup.pm");
    const Bytes x = get(backup, "x");
    ASSERT_TRUE(x == Bytes(70'000, x[0]) && x == get(backup, "y"));
  }
}

}  // namespace
}  // namespace pmgpu::test
