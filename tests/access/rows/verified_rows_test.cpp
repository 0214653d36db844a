// When the rows of a mapped array are verified.

#include "access/maps/attaching.hpp"
#include "support/access/row_rig.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class VerifiedRowsTest : public testing::TestWithParam<bool> {
 protected:
  static constexpr std::uint64_t kWidth = 512;

  void SetUp() override {
    if (GetParam()) require_gpu();
  }
  std::unique_ptr<RowRig> open(std::uint64_t bytes) {
    x_ = random_bytes(bytes, 1);
    put_rows(ns_, "x", x_, kWidth);
    return RowRig::open(GetParam(), {}, ns_.array("x"));
  }
  void flip(std::int64_t row) { ruin(medium_, record_of(ns_.array("x")), row * kWidth); }
  /// Returns how many bytes were read besides the row.
  std::uint64_t expect_row(RowRig& rows, std::int64_t row) {
    const std::uint64_t before = rows.bytes_read();
    EXPECT_TRUE(
        std::ranges::equal(rows.gather({row}), std::span(x_).subspan(row * kWidth, kWidth)));
    return rows.bytes_read() - before - kWidth;
  }

  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
  std::function<void(int)> advance_ = clock_of(ns_);
  Bytes x_;
};
INSTANTIATE_TEST_SUITE_P(On, VerifiedRowsTest, testing::Bool(),
                         [](const auto& test) { return test.param ? "gpu" : "host"; });

TEST_P(VerifiedRowsTest, ABlockIsVerifiedAgainOnceTrustHasRunOut) {
  const auto rows = open(1_MiB);
  EXPECT_EQ(expect_row(*rows, 9), kBlockBytes);
  advance_(59);
  EXPECT_EQ(expect_row(*rows, 10), 0U);
  flip(9);
  advance_(2);
  EXPECT_FAILS(damaged, "byte 4096", rows->gather({9}));
}

TEST_P(VerifiedRowsTest, AFewGathersFromALargeArrayLeaveNothingToVerify) {
  const auto rows = open(kLeastOverlapped);
  const auto last = static_cast<std::int64_t>(x_.size() / kWidth) - 1;
  advance_(61);
  for (std::int64_t turn = 0; turn < 4; ++turn)
    EXPECT_EQ(expect_row(*rows, last - (8 * turn)), kBlockBytes);
  for (std::int64_t row = 0; row < last; row += 997) EXPECT_EQ(expect_row(*rows, row), 0U);
  EXPECT_FAILS(invalid_argument, "at place 1", rows->gather({0, last + 1}));
}

TEST_P(VerifiedRowsTest, DamageFailsOnlyTheGathersThatTouchIt) {
  const auto rows = open(kLeastOverlapped);
  flip(50'000);
  advance_(61);
  for (std::int64_t row = 130'000; row > 0; row -= 9'001) expect_row(*rows, row);
  EXPECT_FAILS(damaged, "fails its checksum", rows->gather({50'001}));
}

}  // namespace
}  // namespace pmgpu::test
