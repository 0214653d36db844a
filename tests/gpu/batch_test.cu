#include <cooperative_groups.h>

#include <array>
#include <numeric>

#include <pmgpu/batch.cuh>

#include "support/store/media.hpp"

namespace pmgpu::test {
namespace {

namespace cg = cooperative_groups;

/// Element `stride` x i is set twice by thread i, and ends as i + `base`.
template <class T>
__global__ void set_kernel(Updates<T> updates, std::uint64_t stride, unsigned base) {
  const unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x;
  updates.set(i * stride, T{1});
  updates.set(i * stride, static_cast<T>(i + base));
}

/// Warp w sets row 2 w together, and its first thread row 2 w + 1 alone.
__global__ void set_rows_kernel(RowUpdates<float> updates) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  const unsigned row = 2 * (threadIdx.x / 32);
  updates.set(warp, row,
              [row](std::uint64_t column) { return static_cast<float>((100 * row) + column); });
  std::array<float, 36> values{};
  values[35] = 1;
  if (warp.thread_rank() == 0) updates.set(row + 1, values.data());
}

class GpuBatchTest : public MediumTest {
 protected:
  void SetUp() override {
    require_gpu();
    Transaction tx = ns_.begin();
    tx.create<std::uint64_t>("words", {words_.size()});
    tx.create<std::uint8_t>("bytes", {bytes_.size()});
    tx.create<float>("rows", {10, 36});
    tx.commit();
  }

  template <class T>
  static void set(Updates<T> updates, unsigned blocks, std::uint64_t stride, unsigned base,
                  std::vector<T>& model) {
    set_kernel<<<blocks, 100>>>(updates, stride, base);
    for (unsigned i = 0; i < blocks * 100 && i * stride < model.size(); ++i) {
      model[i * stride] = static_cast<T>(std::uint64_t{i} + base);
    }
  }

  void expect_the_model() {
    const Namespace reader = medium_.open();
    EXPECT_TRUE(reader.array("words").to_vector<std::uint64_t>() == words_);
    EXPECT_TRUE(get(reader, "bytes") == bytes_);
    const CheckReport report = reader.check();
    EXPECT_TRUE(report.problems.empty());
    EXPECT_EQ(report.ok(), report.unsealed.empty());
  }

  Namespace ns_ = medium_.create();
  std::vector<std::uint64_t> words_ = std::vector<std::uint64_t>(1U << 20U);
  Bytes bytes_ = Bytes(1001);
};
ON_ALL_MEDIA(GpuBatchTest);

TEST_P(GpuBatchTest, KernelsUpdateSeveralArraysAtOnce) {
  const Gpu gpu;
  Batch batch(gpu, ns_);
  const auto words = batch.add<std::uint64_t>("words", 200'000);
  const auto bytes = batch.add<std::uint8_t>("bytes", 200);
  const auto rows = batch.add_rows<float>("rows", 8);
  set(words, 600, 17, 5, words_);
  set(words, 100, 3, 6, words_);
  set(bytes, 1, 10, 7, bytes_);
  set_rows_kernel<<<1, 128>>>(rows);
  EXPECT_EQ(batch.commit(nullptr), 140'208U);
  expect_the_model();
  std::vector<float> expected(360);
  for (unsigned row = 0; row < 8; row += 2) {
    std::iota(&expected[row * 36], &expected[(row + 1) * 36], static_cast<float>(100 * row));
    expected[((row + 2) * 36) - 1] = 1;
  }
  EXPECT_EQ(ns_.array("rows").to_vector<float>(), expected);

  auto map = gpu.map<std::uint64_t>(ns_.edit("words"));
  for (const unsigned blocks : {1, 30, 1000}) {
    set(words, blocks, 9, blocks, words_);
    batch.commit(nullptr);
    std::uint64_t seen = 0;
    EXPECT_EQ(cudaMemcpy(&seen, map.data() + 9, sizeof seen, cudaMemcpyDefault), cudaSuccess);
    EXPECT_EQ(seen, words_[9]);
    expect_the_model();
  }
  map.close(nullptr);
  expect_the_model();
}

TEST_P(GpuBatchTest, AFullLogAWrongIndexOrAFailedLaunchAppliesNothing) {
  Batch batch(Gpu(), ns_);
  const auto bytes = batch.add<std::uint8_t>("bytes", 200);
  Bytes ignored = bytes_;
  set(bytes, 2, 1, 1, ignored);
  EXPECT_FAILS(no_space, "room for 200 updates of 400", batch.commit(nullptr));
  set(bytes, 1, 11, 1, ignored);
  EXPECT_FAILS(invalid_argument, "out of range (18 in all)", batch.commit(nullptr));
  set(bytes, 1, 1, 1, ignored);
  set_kernel<<<1, 5000>>>(bytes, 1, 1);
  EXPECT_FAILS(cuda, "earlier launch", batch.commit(nullptr));
  EXPECT_EQ(batch.commit(nullptr), 0U);
  set(bytes, 1, 1, 1, ignored);
  batch.discard(nullptr);
  EXPECT_EQ(batch.commit(nullptr), 0U);
  expect_the_model();
}

}  // namespace
}  // namespace pmgpu::test
