#include <pmgpu/maintenance.hpp>

#include "store/media.hpp"
#include "store/upkeep/object_copy.hpp"
#include "support/store/crash_lab.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

using Names = std::vector<std::string>;

class BackupTest : public testing::Test {
 protected:
  BackupTest() {
    put(ns_, "x", random_bytes(6_MiB + 9, 1));
    put(ns_, "small", {1});
    first_ = sync();
  }
  CopyReport sync(CopyOptions options = {}) const {
    options.sync = true;
    return copy_objects(source_, backup_, options);
  }
  /// Returns the bytes that were moved.
  [[nodiscard]] std::uint64_t expect_synced(const CopyOptions& options = {}) const {
    const std::uint64_t moved = sync(options).bytes;
    const Namespace backup = Namespace::open(backup_);
    EXPECT_TRUE(contents_of(backup) == contents_of(Namespace::open(source_)));
    EXPECT_TRUE(backup.check().ok());
    return moved;
  }
  void rename(const std::string& old_name, const std::string& new_name) {
    Transaction tx = ns_.begin();
    tx.rename(old_name, new_name);
    tx.commit();
  }

  TestMedium medium_{MediumKind::memory};
  TempFolder folder_{"/dev/shm"};
  fs::path source_ = medium_.path();
  fs::path backup_ = folder_ / "backup.pm";
  Namespace ns_ = medium_.create();
  CopyReport first_;
};

TEST_F(BackupTest, OnlyWhatHasChangedMoves) {
  EXPECT_EQ(first_.bytes, 6_MiB + 10);
  EXPECT_EQ(sync().unchanged, 2U);
  write_to(ns_, "x", 5_MiB, {1, 2, 3});
  EXPECT_EQ(expect_synced(), kBlockBytes);
  rename("x", "y");
  append_to(ns_, "y", Bytes(5000, 7));
  write_to(ns_, "y", 6_MiB, {4, 5, 6});
  EXPECT_EQ(expect_synced(), 5009U);
  for (std::uint64_t i = 0; i < 100; ++i) write_to(ns_, "y", i * 60'000, Bytes(1, 0));
  EXPECT_LE(expect_synced(), 100 * kBlockBytes);
  erase(ns_, "small");
  EXPECT_EQ(sync().removed, Names{"small"});
}

TEST_F(BackupTest, AWholeCopyIsABackupToo) {
  backup_ = folder_ / "copy.pm";
  EXPECT_EQ(copy_objects(source_, backup_).bytes, first_.bytes);
  EXPECT_EQ(expect_synced(), 0U);
}

TEST_F(BackupTest, ATargetWithDataOfItsOwnIsRefused) {
  {
    Namespace backup = Namespace::open(backup_, Mode::write);
    backup.snapshot("first");
    erase(backup, "small");
  }
  EXPECT_EQ(expect_synced(), 1U);
  {
    Namespace backup = Namespace::open(backup_, Mode::write);
    write_to(backup, "x", 0, {1, 2, 3});
  }
  EXPECT_FAILS(invalid_argument, "has been written to", sync());
  EXPECT_EQ(expect_synced({.replace = true}), kBlockBytes);

  backup_ = folder_ / "other.pm";
  {
    Namespace other = Namespace::create(backup_);
    put(other, "own", {1});
  }
  EXPECT_FAILS(invalid_argument, "is not a backup", sync({.replace = true}));
  EXPECT_EQ(get(Namespace::open(backup_), "own"), Bytes{1});
}

TEST_F(BackupTest, ACopyOfTheSourceThatWentAnotherWayIsToldApart) {
  const fs::path twin = folder_ / "twin.pm";
  fs::copy_file(source_, twin);
  write_to(ns_, "x", 0, {1, 1});
  EXPECT_EQ(expect_synced(), kBlockBytes);
  source_ = twin;
  EXPECT_FAILS(invalid_argument, "has commits that", sync());
  Namespace other = Namespace::open(twin, Mode::write);
  write_to(other, "x", 1_MiB, {2, 2});
  EXPECT_FAILS(invalid_argument, "has commits that", sync());
  EXPECT_EQ(expect_synced({.replace = true}), 2 * kBlockBytes);
}

TEST_F(BackupTest, AGoodCopyOutlastsDamageAndANewName) {
  const Bytes good = get(ns_, "x");
  write_to(ns_, "x", 0, {1, 2, 3});
  rename("x", "y");
  put(ns_, "x", {5});
  ruin(medium_, record_of(ns_.array("y")), 100);
  const CopyReport report = sync();
  ASSERT_EQ(report.skipped.size(), 1U);
  EXPECT_EQ(report.skipped[0].code, Errc::damaged);
  EXPECT_TRUE(contents_of(Namespace::open(backup_)) ==
              (Contents{{"x", {5}}, {"y", good}, {"small", {1}}}));
  ruin(medium_, record_of(ns_.array("y")), 100);
  EXPECT_EQ(expect_synced(), kBlockBytes);
}

TEST_F(BackupTest, AnOldCopyThatStaysUnderItsNameDoesNotDisplaceANewerOne) {
  rename("x", "a");
  const Bytes good = random_bytes(6_MiB + 9, 2);
  write_to(ns_, "a", 0, good);
  put(ns_, "x", {5});
  ruin(medium_, record_of(ns_.array("x")));
  EXPECT_EQ(sync().skipped.size(), 1U);
  write_to(ns_, "a", 0, {1});
  ruin(medium_, record_of(ns_.array("a")), 9);
  EXPECT_EQ(sync().skipped.size(), 2U);
  EXPECT_TRUE(get(Namespace::open(backup_), "a") == good);
}

TEST_F(BackupTest, ReplacingMendsADamagedBackup) {
  ruin([&](std::uint64_t at) { invert(*open_medium(backup_, Mode::write), {at, 1}); },
       record_of(Namespace::open(backup_).array("x")), 0);
  EXPECT_EQ(expect_synced({.replace = true}), 6_MiB + 9);
}

TEST_F(BackupTest, WhatACrashLeftOfAnEditWaitsToBeAccepted) {
  const Bytes good = get(ns_, "x");
  static_cast<void>(Namespace(std::move(ns_)));
  crash_in_edit([&] { return medium_.open(Mode::write); }, "x", {.count = 10}, Bytes(10, 1));
  EXPECT_EQ(sync().skipped.size(), 1U);
  EXPECT_TRUE(get(Namespace::open(backup_), "x") == good);
  EXPECT_TRUE(medium_.open(Mode::write).check({.repair = true}).ok());
  EXPECT_EQ(expect_synced(), kBlockBytes);
}

TEST(Backup, APowerCutLeavesTheEarlierBackupOrTheNew) {
  const TestMedium source(MediumKind::memory);
  Namespace ns = source.create();
  CrashLab lab(Hardware::disk);
  const auto sync = [&] {
    lab.in_flight = contents_of(ns);
    lab.acknowledge([&] {
      copy_between([&] { return store_of(source.open()); },
                   [&] { return store_of(lab.open_writer()); }, {.sync = true});
    });
  };
  for (const char* name : {"grows", "changes", "goes"}) put(ns, name, random_bytes(20'000, 1));
  lab.watch();
  sync();
  append_to(ns, "grows", Bytes(5000, 1));
  write_to(ns, "changes", 5000, {1, 2});
  erase(ns, "goes");
  put(ns, "comes", {3});
  sync();
  EXPECT_EQ(lab.loss(), "");
}

}  // namespace
}  // namespace pmgpu::test
