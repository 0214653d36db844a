#include <thread>

#include "access/maps/views.hpp"
#include "access/processor/cpu_processor.hpp"
#include "store/space/resizing.hpp"
#include "support/store/crash_lab.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

constexpr std::uint64_t kPageOfSums = kSumsPerPage * kBlockBytes;

class GrowthTest : public MediumTest {
 protected:
  void grow(std::uint64_t count) {
    const Bytes rows = random_bytes(count, x_.size());
    append_to(ns_, "x", rows);
    x_.insert(x_.end(), rows.begin(), rows.end());
  }

  Namespace ns_ = medium_.create();
  Bytes x_;
};
ON_ALL_MEDIA(GrowthTest);

TEST_P(GrowthTest, RowsMayEndAnywhereInABlockOrAPageOfSums) {
  put(ns_, "x", {});
  for (const std::uint64_t end : {1UL, 100UL, 4096UL, 4097UL, 3 * kBlockBytes, kPageOfSums - 1,
                                  kPageOfSums, kPageOfSums + 5, (2 * kPageOfSums) + 4097}) {
    grow(end - x_.size());
    ASSERT_TRUE(get(medium_.open(), "x") == x_) << end;
    ASSERT_TRUE(ns_.check().ok()) << end;
  }
}

TEST_P(GrowthTest, OlderHandlesKeepTheirLengthAndFollowWrites) {
  put(ns_, "x", x_ = random_bytes(5000, 1));
  std::vector<Array> handles;
  for (const std::uint64_t count : {10, 20, 9000, 30}) {
    handles.insert(handles.end(), {ns_.array("x"), medium_.open().array("x")});
    grow(count);
  }
  write_to(ns_, "x", 4990, Bytes(100, 7));
  std::fill_n(&x_[4990], 100, 7);
  grow(5);
  for (const Array& handle : handles)
    EXPECT_TRUE(handle.to_vector<std::uint8_t>() == Bytes(x_.data(), x_.data() + handle.bytes()));
  EXPECT_EQ(handles.front().bytes(), 5000U);
}

TEST_P(GrowthTest, AViewOfAnOlderHandleKeepsThePlaceThatItShows) {
  put(ns_, "x", Bytes(10, 1));
  const Array handle = ns_.array("x");
  write_to(ns_, "x", 0, Bytes(10, 2));
  CpuProcessor cpu(AccessOptions{});
  const View view = view_array(cpu, handle, {0, 10});
  for (int i = 0; i < 10; ++i) {
    grow(3000);
    put(ns_, std::to_string(i), Bytes(4096, 9));
  }
  EXPECT_EQ(view.address.get()[9], std::byte{2});
}

TEST_P(GrowthTest, CompactingTakesTheRoomToGrowBack) {
  put(ns_, "x", {});
  grow(2_MiB + 1);
  EXPECT_GT(ns_.info().used, 3_MiB);
  compact_store(store_of(ns_));
  EXPECT_LT(ns_.info().used, 2_MiB + 256_KiB + kParityRow);
  grow(10);
  EXPECT_TRUE(get(medium_.open(), "x") == x_);
}

TEST_P(GrowthTest, DamageInTheLastBlockIsNotGivenAGoodSum) {
  put(ns_, "x", {});
  grow(5000);
  ruin(medium_, record_of(ns_.array("x")), 4500);
  EXPECT_FAILS(damaged, "byte 4096", append_to(ns_, "x", {1}));
  EXPECT_EQ(ns_.array("x").bytes(), 5000U);
}

TEST_P(GrowthTest, WhatCannotGrowSaysWhy) {
  Transaction tx = ns_.begin();
  tx.create<float>("scalar", {});
  tx.create<float>("rows", {2, 3});
  tx.commit();
  tx = ns_.begin();
  EXPECT_FAILS(wrong_type, "no dimensions", tx.append("scalar", 1));
  EXPECT_FAILS(not_found, "missing", tx.append("missing", 1));
  EXPECT_FAILS(invalid_argument, "past the limit", tx.append("rows", 1ULL << 59U));
  tx.append("rows", 1);
  Edit edit = ns_.edit("rows");
  EXPECT_FAILS(busy, "open edit", tx.commit());
  edit.close();
  EXPECT_EQ(ns_.array("rows").shape(), (Shape{2, 3}));
}

TEST(Growth, TenTimesTheAppendsWriteTenTimesTheBytesBesideOtherObjects) {
  const auto bytes_written = [](int appends) {
    CrashLab lab(Hardware::disk);
    Namespace ns = lab.open_writer();
    put(ns, "x", {});
    for (int i = 0; i < appends; ++i) {
      append_to(ns, "x", Bytes(3072, 1));
      put(ns, std::to_string(i), Bytes(5000, 2));
    }
    return lab.durable.bytes_written.load();
  };
  EXPECT_LT(bytes_written(2000), 11 * bytes_written(200));
}

TEST(Growth, AtTheMaximumSizeNothingIsLost) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create({.force = true, .max_size = 2_MiB});
  put(ns, "x", {});
  std::uint64_t appended = 0;
  EXPECT_TRUE(fails(Errc::no_space, "must move to grow", [&] {
    for (;; appended += 10'000) append_to(ns, "x", Bytes(10'000, 3));
  }));
  EXPECT_TRUE(get(ns, "x") == Bytes(appended, 3));
  EXPECT_GT(appended, 400_KiB);
}

TEST(Growth, ReadersBesideAppendsFindNoDamage) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  put(ns, "x", {});
  append_to(ns, "x", Bytes(5000, 1));
  std::atomic<bool> done = false;
  const std::jthread reading([&, old = medium.open().array("x")] {
    while (!done) {
      EXPECT_TRUE(old.to_vector<std::uint8_t>() == Bytes(5000, 1));
      const Namespace reader = medium.open();
      const Bytes now = get(reader, "x");
      EXPECT_TRUE(now == Bytes(now.size(), 1) && reader.check().ok());
    }
  });
  for (int i = 0; i < 5000; ++i) append_to(ns, "x", Bytes(24, 1));
  done = true;
}

}  // namespace
}  // namespace pmgpu::test
