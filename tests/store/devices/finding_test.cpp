// Devices that are missing, stale, foreign, moved, copied or written apart.

#include <fcntl.h>

#include <pmgpu/maintenance.hpp>

#include "base/error.hpp"
#include "nvme/disk_medium.hpp"
#include "store/media.hpp"
#include "store/sharing/locking.hpp"
#include "store/upkeep/destroying.hpp"
#include "support/store/devices.hpp"

namespace pmgpu::test {
namespace {

/// "x" is on both devices, and "y" on the second alone.
class TwoDevices : public DevicesTest {
 protected:
  TwoDevices() {
    make_mirror();
    put(ns_, "y", y_);
    place("y", {b_});
    close();
  }

  void expect_only_y_to_need_b(DeviceState state, std::string_view words) {
    const Namespace reader = Namespace::open(a_);
    EXPECT_EQ(state_of(reader, b_), state);
    EXPECT_EQ(get(reader, "x"), x_);
    EXPECT_FAILS(device_missing,
                 "array 'y' needs the device '" + b_ + "', which " + std::string(words),
                 get(reader, "y"));
    const CheckReport report = reader.check();
    EXPECT_EQ(report.unavailable, Paths{"y"});
    EXPECT_TRUE(!report.ok() && report.damaged.empty());
  }

  void change_x() { write_to(ns_, "x", 7, {++x_[7]}); }
  static void overwrite(const std::string& target, const std::string& source) {
    fs::copy_file(source, target, fs::copy_options::overwrite_existing);
  }
};

TEST_F(TwoDevices, ADeviceThatComesBackIsBroughtUpToDate) {
  fs::rename(b_, c_);
  expect_only_y_to_need_b(DeviceState::missing, "is missing");
  reopen(a_);
  change_x();
  EXPECT_FAILS(device_missing, b_, write_to(ns_, "y", 0, {1}));
  EXPECT_FALSE(ns_.check({.repair = true}).ok());
  close();
  fs::rename(c_, b_);
  EXPECT_EQ(contents_of(Namespace::open(b_)), (Contents{{"x", x_}, {"y", y_}}));
  reopen(b_);
  EXPECT_TRUE(ns_.check().ok());
  EXPECT_EQ(contents_without(a_, b_), (Contents{{"x", x_}, {"y", y_}}));
}

TEST_F(TwoDevices, AnOldImageIsNeverRead) {
  overwrite(disk_ / "old", b_);
  reopen(a_);
  change_x();
  close();
  fs::rename(b_, c_);
  overwrite(b_, disk_ / "old");
  expect_only_y_to_need_b(DeviceState::stale, "is stale");
  EXPECT_EQ(get(Namespace::open(b_), "x"), x_);

  // It is left alone while the right one may still turn up.
  reopen(a_);
  EXPECT_EQ(read_file(b_), read_file(disk_ / "old"));
  erase(ns_, "y");
  reopen(a_);
  EXPECT_TRUE(ns_.check().ok());
  EXPECT_EQ(contents_without(a_, b_), (Contents{{"x", x_}}));
}

TEST_F(TwoDevices, AnImageThatLacksOneCommitIsStaleToo) {
  overwrite(c_, b_);
  reopen(a_);
  put(ns_, "y", x_);
  close();
  overwrite(b_, c_);
  for (int time = 0; time < 2; ++time) {
    expect_only_y_to_need_b(DeviceState::stale, "is stale");
    Namespace::open(a_, Mode::write);
  }
}

TEST_F(TwoDevices, ACommitThatOnlyAnAbsentDeviceGotDoesNotComeBack) {
  const auto superblocks = [](const std::string& path) {
    return read_file(path).substr(0, kHeaderBytes);
  };
  const std::string a_before = superblocks(a_);
  const std::string b_before = superblocks(b_);
  reopen(a_);
  put(ns_, "x", random_bytes(1_MiB, 3));
  close();
  File::open(a_, O_RDWR).write(0, std::as_bytes(std::span(a_before)));
  File::open(b_, O_RDWR)
      .write(kSuperblockOffsets[1],
             std::as_bytes(std::span(b_before)).subspan(kSuperblockOffsets[1], kBlockBytes));
  ASSERT_EQ(get(Namespace::open(a_), "x").size(), 1_MiB);

  fs::rename(b_, c_);
  Namespace::open(a_, Mode::write);
  fs::rename(c_, b_);
  EXPECT_EQ(contents_of(Namespace::open(b_)), (Contents{{"x", x_}, {"y", y_}}));
}

TEST_F(TwoDevices, ADeviceThatAWriterMayNotOpenIsNotLeftBehind) {
  DeviceSearch search{.open = [&](const fs::path& path, Mode mode) {
    if (path == b_) throw SystemError(Error(Errc::io, "cannot open it"), EACCES);
    return open_medium(path, mode);
  }};
  EXPECT_FAILS(io, "cannot open it", open_store(a_, Mode::write, search));
  fs::rename(b_, c_);
  search.named = {c_};
  EXPECT_EQ(get(wrap(open_store(a_, Mode::write, search)), "y"), y_);
}

TEST_F(TwoDevices, ADeviceThatIsBeingDetachedIsBusyAndNotMissing) {
  const auto medium = open_medium(b_, Mode::write);
  lock_out_everyone(*medium);
  EXPECT_FAILS(busy, b_, Namespace::open(a_));
}

TEST_F(TwoDevices, ABackupIsNotTakenForAnOriginalThatHasMoved) {
  const std::string backup = disk_ / "backup.pm";
  overwrite(backup, a_);
  fs::rename(a_, c_);
  EXPECT_EQ(devices_destroyed_with(backup), Paths{});
  Namespace::open(c_, Mode::write);
  EXPECT_FAILS(read_only, "is a copy of one device", Namespace::open(backup, Mode::write));
  destroy_namespace(backup);
  EXPECT_EQ(devices_destroyed_with(c_), Paths{b_});
  EXPECT_EQ(get(Namespace::open(c_), "y"), y_);
}

TEST_F(TwoDevices, ABackupThatMovesWithTheOriginalIsStillACopy) {
  const TempFolder other;
  overwrite(other / "backup.pm", a_);
  for (const char* const name : {"a.pm", "b.pm"}) fs::rename(disk_ / name, other / name);
  EXPECT_EQ(devices_destroyed_with(other / "backup.pm"), Paths{});
  EXPECT_FAILS(read_only, "is a copy", Namespace::open(other / "backup.pm", Mode::write));
  EXPECT_EQ(devices_destroyed_with(other / "a.pm"), Paths{other / "b.pm"});
  fs::create_hard_link(other / "a.pm", c_);
  EXPECT_EQ(devices_destroyed_with(other / "a.pm"), Paths{});
}

TEST_F(TwoDevices, AnAbsenceIsRecordedInNoSpaceThatWasFree) {
  for (std::size_t commit = 0; commit < 150; ++commit) {
    reopen(a_);
    put(ns_, std::string(200, 'n') + std::to_string(commit), {});
    const Superblock before = store_of(ns_)->reread().superblock;
    close();
    const std::string stored = read_file(a_);
    fs::rename(b_, c_);
    ASSERT_EQ(open_store(a_, Mode::write)->reread().superblock.log_generation,
              before.log_generation);
    disk_.write("a.pm", stored);
    fs::rename(c_, b_);
  }
}

TEST_F(TwoDevices, WhatAnAttachThatWasCutShortLeftIsDestroyedAlone) {
  const std::array before{read_file(a_), read_file(b_)};
  Namespace::open(a_, Mode::write).attach(c_);
  disk_.write("a.pm", before[0]);
  disk_.write("b.pm", before[1]);
  destroy_namespace(c_);
  EXPECT_EQ(contents_of(Namespace::open(a_)), (Contents{{"x", x_}, {"y", y_}}));
}

TEST_F(TwoDevices, ACopyLeavesTheOriginalsVolatileDeviceAlone) {
  Namespace::open(a_, Mode::write).attach(cache_);
  const TempFolder other;
  for (const std::string& file : {a_, b_}) fs::copy(file, other.path());
  const std::string before = read_file(cache_);
  for (int time = 0; time < 2; ++time) {
    reopen(other / "a.pm");
    static_cast<void>(ns_.check({.repair = true}));
    put(ns_, "x", y_);
    EXPECT_EQ(read_file(cache_), before);
  }
}

TEST_F(TwoDevices, DetachingRemovesNoFileThatHasTakenTheName) {
  reopen(a_);
  fs::rename(b_, c_);
  disk_.write("b.pm", "a letter");
  ns_.detach(b_);
  EXPECT_EQ(read_file(b_), "a letter");
  EXPECT_EQ(get(ns_, "y"), y_);
}

TEST_F(TwoDevices, WhatTakesADevicesPlaceIsLeftAlone) {
  fs::remove(b_);
  for (const bool is_a_namespace : {false, true}) {
    is_a_namespace ? void(Namespace::create(b_, {.force = true}))
                   : void(disk_.write("b.pm", "a letter"));
    const std::string before = read_file(b_);
    expect_only_y_to_need_b(DeviceState::foreign, "is foreign");
    reopen(a_);
    change_x();
    static_cast<void>(ns_.check({.repair = true}));
    close();
    EXPECT_EQ(read_file(b_), before);
  }
  destroy_namespace(a_);
  EXPECT_TRUE(fs::exists(b_));
}

TEST_F(TwoDevices, HalvesThatWereWrittenApartAreNeverMixed) {
  const auto write_alone = [&](const std::string& own, const std::string& other, int commits) {
    fs::rename(other, c_);
    reopen(own);
    for (; commits > 0; --commits) put(ns_, "who", {static_cast<std::uint8_t>(own == a_)});
    close();
    fs::rename(c_, other);
  };
  write_alone(a_, b_, 1);
  for (const int commits : {1, 5}) {
    write_alone(b_, a_, commits);
    expect_only_y_to_need_b(DeviceState::diverged, "has diverged");
    EXPECT_EQ(get(Namespace::open(a_), "who"), Bytes{1});
    EXPECT_EQ(contents_of(Namespace::open(b_)), (Contents{{"who", {0}}, {"x", x_}, {"y", y_}}));
    const std::string before = read_file(b_);
    reopen(a_);
    EXPECT_FAILS(already_exists, "holds commits", ns_.attach(b_));
    close();
    EXPECT_EQ(read_file(b_), before);
  }
  EXPECT_EQ(copy_objects(b_, a_, {.names = {"y"}, .replace = true}).copied, Paths{"y"});
  reopen(a_);
  ns_.attach(b_, {.force = true});
  EXPECT_EQ(contents_without(a_, b_), (Contents{{"x", x_}, {"y", y_}}));
}

TEST_F(TwoDevices, ANewDeviceWithAnOldNumberDoesNotSpeakForTheOldOne) {
  const std::string other = disk_ / "other.pm";
  Namespace::open(a_, Mode::write).attach(c_);
  // One half has "a" and "c". The other has "b", and gives their numbers away.
  fs::rename(b_, other);
  reopen(a_);
  put(ns_, "kept", {1});
  close();
  fs::rename(other, b_);
  fs::rename(a_, other);
  fs::remove(c_);
  Namespace::open(b_, Mode::write).detach(c_);
  Namespace::open(b_, Mode::write).attach(c_);
  fs::rename(other, a_);
  EXPECT_EQ(state_of(Namespace::open(b_), a_), DeviceState::diverged);
  EXPECT_EQ(get(Namespace::open(a_), "kept"), Bytes{1});
}

TEST_F(TwoDevices, ACopiedFileIsNotTakenForTheOriginalsDevice) {
  overwrite(c_, a_);
  EXPECT_EQ(contents_of(Namespace::open(c_)), (Contents{{"x", x_}}));
  EXPECT_EQ(state_of(Namespace::open(c_), b_), DeviceState::foreign);
  EXPECT_FAILS(read_only, "is a copy of one device", Namespace::open(c_, Mode::write));
  EXPECT_FAILS(invalid_argument, "only a copy", Namespace::open(b_, Mode::read, {c_}));

  // Nor once the original has gone on, and is lost.
  reopen(a_);
  const Bytes then = x_;
  change_x();
  close();
  fs::remove(a_);
  EXPECT_EQ(contents_of(Namespace::open(c_)), (Contents{{"x", then}}));
  destroy_namespace(c_);
  EXPECT_EQ(get(Namespace::open(b_), "x"), x_);
}

TEST_F(TwoDevices, ACopyOfAllFilesIsANamespaceOfItsOwn) {
  reopen(a_);
  ns_.attach(cache_);
  place("y", {b_, cache_});
  close();
  const TempFolder other;
  for (const std::string& file : {a_, b_}) fs::copy(file, other.path());
  const std::string before = read_file(a_) + read_file(b_) + read_file(cache_);
  for (int time = 0; time < 2; ++time) {
    reopen(other / "b.pm");
    write_to(ns_, "y", 0, {1});
    static_cast<void>(ns_.place());
  }
  EXPECT_EQ(devices_of("x"), (Paths{other / "a.pm", other / "b.pm"}));
  EXPECT_EQ(read_file(a_) + read_file(b_) + read_file(cache_), before);
}

TEST_F(TwoDevices, FilesThatMoveTogetherAreFoundAndOthersCanBeNamed) {
  const TempFolder other;
  for (const char* const name : {"a.pm", "b.pm"}) fs::rename(disk_ / name, other / name);
  EXPECT_EQ(get(Namespace::open(other / "a.pm"), "y"), y_);
  fs::rename(other / "b.pm", c_);
  EXPECT_FAILS(device_missing, b_, get(Namespace::open(other / "a.pm"), "y"));
  EXPECT_EQ(get(Namespace::open(other / "a.pm", Mode::read, {c_}), "y"), y_);
  Namespace::open(other / "a.pm", Mode::write, {c_});
  EXPECT_EQ(get(Namespace::open(other / "a.pm"), "y"), y_);
  EXPECT_TRUE(Namespace::open(c_).check().ok());
}

TEST_F(DevicesTest, RenumberedNodesAreFound) {
  std::vector<fs::path> nodes;
  for (const char* const name : {"nvme0", "nvme1", "nvme2"})
    nodes.emplace_back(disk_.write(name, std::string(1_MiB, '\0')));
  const DeviceSearch search{
      .open = [](const fs::path& path,
                 Mode mode) { return make_block_medium(open_target(path, mode), mode, 1_MiB); },
      .nodes = [&](MediumKind) { return nodes; }};
  ns_ = wrap(Store::format(search.open(nodes[0], Mode::write), {}));
  close();
  ns_ = wrap(open_store(nodes[0], Mode::write, search));
  ns_.attach(nodes[1]);
  put(ns_, "y", y_);
  ns_.place({{"y"}, {nodes[1]}});
  close();
  fs::rename(nodes[2], c_);
  fs::rename(nodes[1], nodes[2]);
  fs::rename(nodes[0], nodes[1]);
  fs::rename(c_, nodes[0]);
  EXPECT_EQ(get(wrap(open_store(nodes[1], Mode::read, search)), "y"), y_);

  fs::copy_file(nodes[2], nodes[0], fs::copy_options::overwrite_existing);
  EXPECT_FAILS(device_missing, "name one",
               get(wrap(open_store(nodes[1], Mode::read, search)), "y"));
}

TEST_F(TwoDevices, OneDamagedCatalogCostsNothing) {
  reopen(a_);
  Transaction tx = ns_.begin();
  static_cast<void>(tx.create<std::uint8_t>("wordy", {0}, {{"text", std::string(9000, 'a')}}));
  tx.commit();
  close();
  const File file = File::open(b_, O_RDWR);
  for (const std::uint64_t offset : read_superblock(*open_medium(b_, Mode::read)).catalog_offsets)
    file.write(offset, Page{});
  EXPECT_EQ(get(Namespace::open(a_), "y"), y_);
  EXPECT_FALSE(Namespace::open(a_).check().ok());
  reopen(a_);
  EXPECT_TRUE(Namespace::open(b_).check().ok());
}

TEST_F(TwoDevices, ADeviceThatIsCutShortIsNotUsed) {
  fs::resize_file(b_, 256_KiB);
  expect_only_y_to_need_b(DeviceState::missing, "is cut short");
}

}  // namespace
}  // namespace pmgpu::test
