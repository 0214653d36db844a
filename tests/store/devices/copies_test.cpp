// What a damaged or lost copy must not cost.

#include <fcntl.h>

#include "support/access/host_kernels.hpp"
#include "support/store/device_lab.hpp"
#include "support/store/devices.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class Copies : public DevicesTest {
 protected:
  /// Beyond what that copy's parity covers.
  void damage_x_on(unsigned device, std::uint64_t offset = 0) const {
    ruin([&](std::uint64_t at) { invert(store_of(ns_)->medium_at(at), {at, 1}); },
         record_of(ns_.array("x")).only_on(DeviceMask::of(device)), offset);
  }
};

TEST_F(Copies, ADamagedOneIsMendedFromTheOther) {
  make_mirror();
  ns_.snapshot("then");
  damage_x_on(0);
  const CheckReport found = ns_.check();
  EXPECT_TRUE(found.damaged.empty());
  EXPECT_EQ(found.problems.at(0), "array 'x' has 2 damaged blocks, which can be rebuilt");
  EXPECT_TRUE(ns_.check({.repair = true}).ok());
  EXPECT_TRUE(ns_.check().ok());
  EXPECT_EQ(contents_without(b_, a_), (Contents{{"x", x_}}));
  EXPECT_EQ(get(Namespace::open_snapshot(a_, "then"), "x"), x_);
}

TEST_F(Copies, AnEditHealsTheOneThatItChanges) {
  x_ = random_bytes(32_MiB, 1);
  make_mirror();
  for (std::uint64_t offset = x_.size(); offset > 0;) {
    damage_x_on(0, offset -= 4_MiB);
    ns_.edit("x").close();
  }
  EXPECT_TRUE(ns_.check().ok());
  EXPECT_TRUE(get(ns_, "x") == x_);
}

TEST_F(Copies, TheLastWholeOneIsNeverDropped) {
  make_mirror();
  damage_x_on(0);
  place("x", {a_});
  EXPECT_EQ(get(ns_, "x"), x_);
  place("x", {a_, b_});
  ns_.snapshot("then");
  damage_x_on(0);
  ns_.detach(b_);
  EXPECT_TRUE(ns_.check().ok());
  EXPECT_EQ(get(Namespace::open_snapshot(a_, "then"), "x"), x_);
}

TEST_F(Copies, ANewOneIsMadeFromWhicheverIsWhole) {
  x_ = random_bytes(32_MiB, 1);
  make_mirror();
  ns_.attach(c_);
  for (std::uint64_t offset = 0; offset < x_.size(); offset += 4_MiB) damage_x_on(1, offset);
  place("x", {c_});
  EXPECT_TRUE(get(ns_, "x") == x_);
}

TEST_F(Copies, ABatchIsFinishedFromEitherCopyOfItsLog) {
  DeviceLab lab;
  ns_ = lab.open_writer();
  ns_.attach(lab.path("disk1"));
  put(ns_, "x", x_);
  place("x", {lab.path("disk0"), lab.path("disk1")});
  lab.state_of("disk1").at_sync = [left = 2](const Image&) mutable {
    if (left-- == 0) throw Error(Errc::io, "stopped");
  };
  EXPECT_FAILS(io, "stopped", write_to(ns_, "x", 0, {++x_[0]}));
  const std::uint64_t log =
      store_of(ns_)->reread().catalog.redo_log.value_or(ArrayRecord()).data_offset_on(0);
  File::open(lab.path("disk0"), O_RDWR).write(log, Page{});
  EXPECT_EQ(get(lab.open_reader(), "x"), x_);
  reopen(lab.path("disk0"));
  EXPECT_EQ(get(ns_, "x"), x_);
  EXPECT_TRUE(ns_.check().ok());
}

TEST_F(Copies, AMirroredSnapshotNeedsNoOtherDevice) {
  ns_.attach(b_, {.size = 448_KiB});
  put(ns_, "x", x_);
  place("x", {a_, b_});
  ns_.attach(c_);
  ns_.snapshot("then");
  EXPECT_FAILS(no_space, "a snapshot", write_to(ns_, "x", 0, random_bytes(x_.size(), 2)));
}

TEST_F(Copies, ASnapshotNeverMovesUnderBlocksThatWereSavedForAnother) {
  ns_.attach(b_);
  put(ns_, "y", y_);
  place("y", {b_});
  put(ns_, "x", random_bytes(y_.size(), 3));
  ns_.snapshot("first");
  erase(ns_, "x");
  ns_.snapshot("second");
  ns_.restore("first");
  write_to(ns_, "x", 0, y_);
  ns_.remove_snapshot("first");
  erase(ns_, "x");
  ns_.detach(b_);
  EXPECT_EQ(get(Namespace::open_snapshot(a_, "second"), "y"), y_);
}

TEST_F(Copies, ARestoreBringsBackWhatWasMovedToALostDevice) {
  ns_.attach(b_);
  put(ns_, "x", x_);
  ns_.snapshot("then");
  place("x", {b_});
  fs::remove(b_);
  reopen(a_);
  ns_.restore("then");
  EXPECT_EQ(get(ns_, "x"), x_);
}

TEST_F(Copies, WhatIsRenamedOverAMirrorBecomesOne) {
  make_mirror();
  put(ns_, "next", y_);
  Transaction tx = ns_.begin();
  tx.remove("x");
  tx.rename("next", "x");
  tx.commit();
  EXPECT_EQ(contents_without(a_, b_), (Contents{{"x", y_}}));
}

}  // namespace
}  // namespace pmgpu::test
