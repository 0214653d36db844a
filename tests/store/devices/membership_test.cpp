#include <pmgpu/maintenance.hpp>

#include "store/media.hpp"
#include "support/store/devices.hpp"

namespace pmgpu::test {
namespace {

using Membership = DevicesTest;

TEST_F(Membership, ANamespaceOpensByAnyOfItsDevices) {
  put(ns_, "x", x_);
  ns_.attach(b_);
  ns_.attach(cache_);
  put(ns_, "y", y_);
  place("y", {b_});
  for (const std::string& by : {a_, b_, cache_}) {
    const Namespace reader = Namespace::open(by);
    EXPECT_EQ(contents_of(reader), (Contents{{"x", x_}, {"y", y_}}));
    EXPECT_EQ(reader.info().durability, Durability::sync);
    EXPECT_TRUE(reader.info().warnings.empty());
    EXPECT_TRUE(reader.check().ok());
    EXPECT_FAILS(busy, "another writer", Namespace::open(by, Mode::write));
  }
}

TEST_F(Membership, AttachingOverwritesNothingUnlessForced) {
  disk_.write("b.pm", "precious");
  EXPECT_FAILS(already_exists, "other data", ns_.attach(b_));
  EXPECT_EQ(read_file(b_), "precious");
  {
    const Namespace other = Namespace::create(c_);
    EXPECT_FAILS(busy, "another writer", ns_.attach(c_, {.force = true}));
  }
  EXPECT_FAILS(already_exists, "a namespace", ns_.attach(c_));
  EXPECT_FAILS(already_exists, "already", ns_.attach(a_, {.force = true}));
  EXPECT_FAILS(not_found, "no device", ns_.attach("/dev/pmgpu-mistyped"));
  EXPECT_FAILS(no_space, "no space", ns_.attach(disk_ / "huge.pm", {.size = kLargestSize}));
  EXPECT_FALSE(fs::exists(disk_ / "huge.pm"));
  EXPECT_FALSE(store_of(ns_)->reread().superblock.has_devices());
  ns_.attach(b_, {.force = true});
  EXPECT_EQ(ns_.info().devices.size(), 2U);
}

TEST_F(Membership, ANewFileIsOpenToNobodyMoreThanTheNamespace) {
  fs::permissions(a_, fs::perms::owner_read | fs::perms::owner_write);
  ns_.attach(cache_);
  EXPECT_EQ(fs::status(cache_).permissions(), fs::status(a_).permissions());
}

TEST_F(Membership, DetachingMovesObjectsAndSnapshotsOff) {
  put(ns_, "x", x_);
  put(ns_, "small", {1, 2, 3});
  put(ns_, "gone", y_);
  ns_.snapshot("first");
  erase(ns_, "gone");
  write_to(ns_, "x", 5000, {9});
  ns_.snapshot("second");
  const Contents before = everything_in(ns_);
  ns_.attach(b_);
  reopen(b_);
  // "x" as it is and in "second" share their new place.
  EXPECT_EQ(ns_.detach(a_).bytes_moved, (2 * x_.size()) + y_.size() + 3);
  EXPECT_FALSE(fs::exists(a_));
  EXPECT_EQ(everything_in(ns_), before);
  write_to(ns_, "x", 0, {7});
  EXPECT_EQ(get(Namespace::open_snapshot(b_, "second"), "x"), before.at("x"));
  reopen(b_);
  ns_.restore("first");
  EXPECT_EQ(get(ns_, "x"), x_);
  EXPECT_TRUE(ns_.check().ok());
}

TEST_F(Membership, DetachingSaysHowMuchRoomIsMissing) {
  put(ns_, "large", random_bytes(1_MiB, 3));
  ns_.attach(b_, {.size = 512_KiB});
  const auto generation = ns_.info().generation;
  EXPECT_FAILS(no_space, "lack room for 1.26 MiB", ns_.detach(a_));
  EXPECT_EQ(ns_.info().generation, generation);
  ns_.attach(cache_);
  ns_.detach(b_);
  EXPECT_FAILS(invalid_argument, "no other durable device", ns_.detach(a_));
  EXPECT_FAILS(not_found, "is no device", ns_.detach(b_));
}

TEST_F(Membership, AMirrorStaysOneIfThereIsAnotherDevice) {
  make_mirror();
  ns_.attach(c_);
  ns_.detach(b_);
  EXPECT_EQ(devices_of("x"), (Paths{a_, c_}));
  put(ns_, "x", y_);
  EXPECT_EQ(devices_of("x"), (Paths{a_, c_}));
}

TEST_F(Membership, NobodyLosesADeviceThatTheyRead) {
  make_mirror();
  {
    const Namespace reader = Namespace::open(a_);
    EXPECT_FAILS(busy, "close its readers", ns_.detach(b_));
  }
  {
    const Array x = ns_.array("x");
    EXPECT_FAILS(busy, "looked up before", ns_.detach(b_));
    EXPECT_EQ(x.to_vector<std::uint8_t>(), x_);
  }
  ns_.detach(b_);
  EXPECT_EQ(get(ns_, "x"), x_);
}

TEST_F(Membership, AMissingDeviceIsForgottenOnlyIfNothingNeedsIt) {
  make_mirror();
  put(ns_, "y", y_);
  place("y", {b_});
  close();
  fs::remove(b_);
  reopen(a_);
  EXPECT_FAILS(device_missing, "only copy of 'y'", ns_.detach(b_));
  erase(ns_, "y");
  ns_.detach(ns_.info().devices[1].id);
  EXPECT_TRUE(ns_.check().ok());
  EXPECT_EQ(get(ns_, "x"), x_);
}

TEST_F(Membership, ANewDeviceInThePlaceOfALostOneGetsItsCopies) {
  make_mirror();
  close();
  fs::remove(b_);
  reopen(a_);
  EXPECT_EQ(ns_.attach(b_).bytes_moved, x_.size());
  EXPECT_EQ(ns_.info().devices.size(), 2U);
  EXPECT_EQ(contents_without(a_, b_), (Contents{{"x", x_}}));
}

TEST_F(Membership, ANamespaceInMemoryBecomesDurableWithItsFirstDisk) {
  ns_ = Namespace::create(cache_);
  put(ns_, "x", y_);
  ns_.snapshot("old");
  put(ns_, "x", x_);
  put(ns_, "small", {1});
  const Contents before = everything_in(ns_);
  EXPECT_FAILS(invalid_argument, "attach a durable device", ns_.attach(memory_ / "more.pm"));
  EXPECT_FAILS(no_space, "lack room", ns_.attach(b_, {.size = 256_KiB}));
  EXPECT_FALSE(fs::exists(b_) || fs::exists(memory_ / "more.pm"));
  ns_.attach(b_);
  EXPECT_EQ(devices_of("x"), (Paths{cache_, b_}));
  close();
  fs::remove(cache_);
  EXPECT_EQ(everything_in(Namespace::open(b_)), before);
}

TEST_F(Membership, UpkeepKnowsDevices) {
  ns_.attach(b_);
  put(ns_, "first", random_bytes(1_MiB, 3));
  place("first", {a_, b_});
  put(ns_, "x", x_);
  place("x", {a_, b_});
  erase(ns_, "first");
  close();
  EXPECT_EQ(compact_namespace(a_).bytes_moved, 2 * x_.size());
  EXPECT_LT(fs::file_size(a_) + fs::file_size(b_), 1_MiB);
  EXPECT_EQ(resize_namespace(b_, 4_MiB).size, 4_MiB);
  EXPECT_EQ(fs::file_size(b_), 4_MiB);
  EXPECT_LT(fs::file_size(a_), 1_MiB);
  EXPECT_FAILS(invalid_argument, "the same namespace", copy_objects(a_, b_, {.replace = true}));
  EXPECT_EQ(copy_objects(b_, c_).copied, Paths{"x"});
  EXPECT_EQ(Namespace::open(c_).info().devices.size(), 1U);
  EXPECT_TRUE(Namespace::open(a_).check().ok());
  destroy_namespace(b_);
  EXPECT_FALSE(fs::exists(a_) || fs::exists(b_));
}

TEST_F(Membership, AFullDeviceDoesNotStopTheCatalogFromGrowing) {
  ns_.attach(b_, {.size = 256_KiB});
  put(ns_, "x", y_);
  place("x", {b_});
  Transaction tx = ns_.begin();
  static_cast<void>(tx.create<std::uint8_t>("wordy", {1}, {{"text", std::string(200'000, 'a')}}));
  tx.commit();
  EXPECT_NE(ns_.info().warnings.at(0).find("no room for the catalog"), std::string::npos);
  EXPECT_EQ(get(Namespace::open(b_), "x"), y_);
  EXPECT_FAILS(device_missing, "has the catalog", contents_without(a_, b_));
  fs::rename(a_ + ".away", a_);
  erase(ns_, "wordy");
  reopen(b_);
  put(ns_, "small", {1});
  EXPECT_EQ(contents_without(a_, b_), (Contents{{"x", y_}}));
}

class OnEveryMedium : public MediumTest {};
ON_ALL_MEDIA(OnEveryMedium);

TEST_P(OnEveryMedium, ADeviceIsAttachedUsedAndDetached) {
  const TempFolder folder;
  const std::string first = folder / "first.pm";
  Namespace::create(first);
  const auto open = [&](const fs::path& path, Mode mode) {
    return path == medium_.path() ? medium_.raw(mode) : open_medium(path, mode);
  };
  Namespace ns = wrap(open_store(first, Mode::write, {.open = open}));
  ns.attach(medium_.path(), {.size = 16_MiB, .force = true});
  Bytes x = random_bytes(1_MiB + 5, 1);
  put(ns, "x", x);
  ns.place({{"x"}, {first, medium_.path()}});
  write_to(ns, "x", 4095, {x[4095] = 1, x[4096] = 2});
  EXPECT_TRUE(ns.check().ok());
  EXPECT_EQ(get(wrap(open_store(medium_.path(), Mode::read, {.open = open})), "x"), x);
  ns.detach(medium_.path());
  EXPECT_EQ(get(ns, "x"), x);
  EXPECT_TRUE(is_device(GetParam()) ? !looks_like_a_namespace(*medium_.raw(Mode::read))
                                    : !fs::exists(medium_.path()));
}

}  // namespace
}  // namespace pmgpu::test
