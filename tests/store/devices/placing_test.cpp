#include <fcntl.h>

#include <pmgpu/maintenance.hpp>

#include "store/media.hpp"
#include "support/access/host_kernels.hpp"
#include "support/store/device_lab.hpp"
#include "support/store/devices.hpp"

namespace pmgpu::test {
namespace {

using Placing = DevicesTest;

TEST(Overflow, NewObjectsFillTheFastestDurableDeviceFirst) {
  DeviceLab lab;
  Namespace ns = lab.open_writer();
  ns.attach(lab.path("cache"));
  ns.attach(lab.path("pmem0"), {.size = 1536_KiB});
  for (const char* const name : {"first", "second", "third"})
    put(ns, name, random_bytes(400'000, 1));
  put(ns, "small", {1});
  for (const char* const name : {"first", "second", "small"})
    EXPECT_EQ(ns.describe(name).devices, Paths{lab.path("pmem0")});
  EXPECT_EQ(ns.describe("third").devices, Paths{lab.path("disk0")});
  append_to(ns, "first", random_bytes(400'000, 2));
  EXPECT_EQ(ns.describe("first").devices, Paths{lab.path("disk0")});
}

TEST(Mirror, WhatAKernelHasPersistedIsOnEveryDurableCopy) {
  DeviceLab lab;
  Namespace ns = lab.open_writer();
  ns.attach(lab.path("pmem0"));
  Bytes x(20'000);
  put(ns, "x", x);
  ns.place({{"x"}, {lab.path("disk0"), lab.path("pmem0")}});
  const auto map = map_edit(pretend_gpu(), ns.edit("x"));
  EXPECT_EQ(map->path().path, Path::mapped);
  run_threads(*map, 4, [&](HostRef ref) {
    const std::uint64_t place = std::uint64_t{ref.thread} * 3000;
    x[place] = ref.data[place] = 7;
    EXPECT_TRUE(ref.persist(place, 1));
  });
  const TempFolder folder;
  const std::string image = folder.write("disk0", as_text(lab.state_of("disk0").image));
  EXPECT_EQ(get(Namespace::open(image), "x"), x);
  map->close();
  EXPECT_TRUE(ns.check().ok());
}

TEST_F(Placing, EveryWayToWriteReachesAllCopies) {
  make_mirror();
  ns_.attach(cache_);
  place("x", {a_, b_, cache_});
  const auto expect_on_all = [&](const char* way) {
    EXPECT_EQ(devices_of("x"), (Paths{a_, b_, cache_})) << way;
    EXPECT_TRUE(ns_.check().ok()) << way;
    for (const unsigned device : {0U, 1U, 2U}) {
      Bytes found(x_.size());
      current_version(ns_.array("x"))
          ->only_on(device)
          .read(0, std::as_writable_bytes(std::span(found)), Verify::yes);
      EXPECT_EQ(found, x_) << way;
    }
  };
  write_to(ns_, "x", 9, {x_[9] = 1});
  expect_on_all("a write");
  append_to(ns_, "x", y_);
  x_.insert(x_.end(), y_.begin(), y_.end());
  expect_on_all("an append");
  Edit edit = ns_.edit("x");
  edit.write<std::uint8_t>(5000, Bytes{x_[5000] = 2});
  EXPECT_FAILS(busy, "open edit", (ns_.attach(c_), place("x", {c_})));
  edit.close();
  expect_on_all("an edit");
  HostBatch batch(pretend_gpu(), ns_);
  HostBatch::set(batch.add("x", 1), 70'000, 1, x_);
  batch.commit();
  expect_on_all("a batch");
  ns_.snapshot("then");
  write_to(ns_, "x", 0, y_);
  ns_.restore("then");
  expect_on_all("a restore");
  put(ns_, "x", x_ = {1, 2, 3});
  expect_on_all("a replacement");
}

TEST_F(Placing, EachSaveOfACheckpointHasItsCopies) {
  ns_.attach(b_);
  HostCheckpoint checkpoint(pretend_gpu(), ns_, "c");
  checkpoint.add("w", x_);
  checkpoint.save(0);
  place("c", {a_, b_});
  for (std::uint8_t step = 1; step < 5; ++step) {
    x_[step] = step;
    checkpoint.save(step);
    for (const auto& [lost, by] : {std::pair(a_, b_), std::pair(b_, a_)})
      EXPECT_EQ(contents_without(lost, by).at("c/w"), x_);
  }
  EXPECT_TRUE(ns_.check().ok());
}

TEST_F(Placing, ReadersGoOnAndFollowChangesToADeviceThatIsNewToThem) {
  put(ns_, "x", x_);
  const Namespace reader = Namespace::open(a_);
  ns_.attach(b_);
  place("x", {b_});
  put(ns_, "in its old place", random_bytes(x_.size(), 5));
  EXPECT_EQ(get(reader, "x"), x_);
  write_to(ns_, "x", 0, {++x_[0]});
  EXPECT_EQ(get(reader, "x"), x_);
}

TEST_F(Placing, AReaderTakesTheBestCopyAndTellsItsDevice) {
  ns_.attach(cache_);
  put(ns_, "x", x_);
  EXPECT_FAILS(invalid_argument, "is volatile", place("x", {cache_}));
  place("x", {a_, cache_});
  const auto path_of = [&](Path named) {
    Bytes seen;
    const PathChoice choice = stream_out(pretend_gpu({.path = named}), ns_.array("x"), seen);
    EXPECT_EQ(seen, x_);
    return choice.devices;
  };
  EXPECT_EQ(path_of(Path::automatic), Paths{cache_});
  EXPECT_EQ(path_of(Path::mapped), Paths{cache_});
  EXPECT_EQ(path_of(Path::page_cache), Paths{a_});
}

TEST_F(Placing, ReadsUseEveryDriveThatHasACopy) {
  x_ = random_bytes(32_MiB, 1);
  make_mirror();
  Bytes seen;
  EXPECT_EQ(stream_out(pretend_gpu(), ns_.array("x"), seen).devices, (Paths{a_, b_}));
  EXPECT_TRUE(seen == x_);
  // Each part that comes from the second is now wrong.
  const ArrayRecord record = record_of(ns_.array("x"));
  File::open(b_, O_RDWR).write(offset_in_device(record.data_offset_on(1)), Image(x_.size()));
  ns_.array("x").read<std::uint8_t>(0, seen, Verify::no);
  const auto zeros = static_cast<std::uint64_t>(std::ranges::count(seen, 0));
  EXPECT_TRUE(zeros > x_.size() / 4 && zeros < x_.size() * 3 / 4) << zeros;
}

TEST_F(Placing, AfterARebootVolatileCopiesAreGoneUntilTheyAreFilledAgain) {
  ns_.attach(cache_, {.size = 1_MiB});
  put(ns_, "x", x_);
  place("x", {a_, cache_});
  for (const bool repairs : {false, true}) {
    close();
    fs::remove(cache_);
    reopen(a_);
    EXPECT_TRUE(ns_.check().ok());
    EXPECT_EQ(devices_of("x"), Paths{a_});
    write_to(ns_, "x", 0, {++x_[0]});
    const Array before = ns_.array("x");
    repairs ? void(ns_.check({.repair = true})) : void(ns_.place());
    EXPECT_EQ(devices_of("x").size(), 2U);
    EXPECT_EQ(fs::file_size(cache_), 1_MiB);
    EXPECT_EQ(get(ns_, "x"), x_);
    EXPECT_EQ(before.to_vector<std::uint8_t>(), x_);
  }
}

// CXL memory may keep most of its bytes through a reset.
TEST_F(Placing, WhatAVolatileDeviceHasFromAnEarlierBootDoesNotCount) {
  ns_.attach(cache_);
  put(ns_, "x", x_);
  place("x", {a_, cache_});
  close();
  {
    const auto medium = open_medium(cache_, Mode::write);
    Superblock superblock = read_superblock(*medium);
    superblock.boot_id += 2;
    for (const std::uint64_t offset : kSuperblockOffsets)
      medium->write(offset, encode_superblock(superblock));
  }
  reopen(cache_);
  EXPECT_EQ(state_of(ns_, cache_), DeviceState::stale);
  EXPECT_EQ(ns_.place().bytes_moved, x_.size());
}

TEST_F(Placing, TheMostReadObjectsGetCopiesAsRoomAllows) {
  ns_.attach(cache_, {.size = 1536_KiB});
  for (const char* const name : {"a", "b", "c", "unread"}) put(ns_, name, random_bytes(400'000, 1));
  const auto read = [&](const char* name, int times) {
    const Namespace reader = Namespace::open(a_);
    for (; times > 0; --times) get(reader, name);
  };
  const auto cached = [&] {
    EXPECT_TRUE(ns_.place({.automatic = true}).skipped.empty());
    std::string names;
    for (const ObjectInfo& object : ns_.list())
      names += object.devices.size() == 2 ? object.name : "";
    return names;
  };
  EXPECT_TRUE(Namespace::open(a_).check().ok());
  EXPECT_EQ(cached(), "");
  read("a", 1);
  read("b", 4);
  read("c", 8);
  EXPECT_EQ(cached(), "bc");
  read("a", 20);
  EXPECT_EQ(cached(), "ac");
}

TEST_F(Placing, WhatDoesNotFitOrMakeSenseChangesNothing) {
  ns_.attach(b_, {.size = 256_KiB});
  put(ns_, "x", random_bytes(1_MiB, 1));
  const auto generation = ns_.info().generation;
  EXPECT_FAILS(no_space, b_, place("x", {b_}));
  EXPECT_FAILS(not_found, "is no device", place("x", {c_}));
  EXPECT_FAILS(not_found, "not found", place("y", {b_}));
  EXPECT_FAILS(invalid_argument, "name the objects", ns_.place({.on = {b_}}));
  EXPECT_FAILS(read_only, "for reading", Namespace::open(a_).place());
  EXPECT_EQ(ns_.info().generation, generation);
}

}  // namespace
}  // namespace pmgpu::test
