// Batches into an array that is large enough to be trusted.

#include <random>

#include "store/handles.hpp"
#include "store/in_place/batch.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class TrustedBatchTest : public testing::Test {
 protected:
  TrustedBatchTest() { put(ns_, "x", x_); }

  void commit(std::uint64_t unit, std::vector<std::uint64_t> indices) {
    std::ranges::sort(indices);
    const Bytes values = random_bytes(indices.size() * unit, random_());
    const std::array batch{ArrayPatches{"x",
                                        record_of(ns_.array("x")).id,
                                        {unit, indices, std::as_bytes(std::span(values)).data()}}};
    commit_batch(pass_gate(*store_of(ns_), batch), batch);
    for (std::size_t i = 0; i < indices.size(); ++i)
      std::copy_n(&values[i * unit], unit, &x_[indices[i] * unit]);
  }
  /// A byte of each block in the first half.
  void commit_dense() {
    std::vector<std::uint64_t> indices(x_.size() / kBlockBytes / 2);
    for (std::size_t i = 0; i < indices.size(); ++i) indices[i] = i * kBlockBytes;
    commit(1, indices);
  }
  void flip(std::uint64_t offset) { ruin(medium_, record_of(ns_.array("x")), offset); }
  bool is_trusted() {
    return store_of(ns_)->trust().since(record_of(ns_.array("x")).id).has_value();
  }

  std::mt19937_64 random_{1};
  TestMedium medium_{MediumKind::fsdax};
  Namespace ns_ = medium_.create({.parity = false});  // with it, batches always verify
  std::function<void(int)> advance_ = clock_of(ns_);
  Bytes x_ = random_bytes(Trust::kLeastForBatches + 1234, 1);
};

TEST_F(TrustedBatchTest, SumsFromTheOldValuesAloneAreThoseOfTheBlocks) {
  for (const std::uint64_t unit : {1, 2, 8, 25, 4096, 10'001}) {
    const std::uint64_t units = x_.size() / unit;
    std::vector<std::uint64_t> indices{0, 0, units - 1};
    for (int i = 0; i < 600; ++i) indices.push_back(random_() % (i % 2 == 0 ? units : 900));
    ASSERT_TRUE(is_trusted());
    commit(unit, indices);
    EXPECT_TRUE(get(medium_.open(), "x") == x_);
  }
}

TEST_F(TrustedBatchTest, DamageThatTrustHidesFromABatchStaysDamage) {
  flip(8192 + 100);
  commit(8, {8192 / 8});
  EXPECT_FAILS(damaged, "byte 8192", get(medium_.open(), "x"));
  advance_(61);
  EXPECT_FAILS(damaged, "byte 8192", commit(8, {8192 / 8}));
  flip(8192 + 100);
  EXPECT_TRUE(get(ns_, "x") == x_);
}

TEST_F(TrustedBatchTest, ADenseBatchEarnsTrustUnlessThereIsDamageAnywhere) {
  advance_(61);
  commit(8, {1, 70'000});
  EXPECT_FALSE(is_trusted());
  flip(x_.size() - 1);
  commit_dense();
  EXPECT_FALSE(is_trusted());
  flip(x_.size() - 1);
  advance_(1);
  commit_dense();
  EXPECT_TRUE(is_trusted());
  EXPECT_TRUE(get(ns_, "x") == x_);
}

}  // namespace
}  // namespace pmgpu::test
