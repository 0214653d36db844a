#include <pmgpu/checkpoint.cuh>

#include "support/access/host_kernels.hpp"
#include "support/gpu/device_bytes.hpp"
#include "support/store/media.hpp"

namespace pmgpu::test {
namespace {

class GpuCheckpointTest : public MediumTest {
 protected:
  void SetUp() override { require_gpu(); }

  Namespace ns_ = medium_.create();
  Bytes model_ = random_bytes(3_MiB + 5001, 1);
};
ON_ALL_MEDIA(GpuCheckpointTest);

TEST_P(GpuCheckpointTest, SavesMoveChangesAndLeaveTheStreamFree) {
  for (const std::uint64_t host_memory : {0_MiB, 1_MiB}) {
    const Gpu gpu(0, {.host_memory = host_memory});
    const DeviceBytes buffer(model_);
    Checkpoint checkpoint(gpu, ns_, "c");
    checkpoint.add("floats", std::span(reinterpret_cast<float*>(buffer.data()), 1_MiB / 4),
                   Shape{512, 512});
    checkpoint.add("unaligned", buffer.span().subspan(1_MiB + 3));
    for (std::uint8_t step = 1; step <= 5; ++step) {
      const std::uint64_t before = gpu.counters().bytes_written;
      const Bytes saved = model_;
      checkpoint.save(step, nullptr);
      const std::uint64_t at = step * 500'000;
      EXPECT_EQ(cudaMemsetAsync(buffer.data() + at, model_[at] ^= step, 1), cudaSuccess);
      checkpoint.wait();
      EXPECT_TRUE(checkpoint.done());
      if (step > 2) {
        EXPECT_EQ(gpu.counters().bytes_written - before, 2 * kChunkBytes);
      }
      const Group group = medium_.open().group("c");
      EXPECT_EQ(
          std::memcmp(group.array("floats").to_vector<std::byte>().data(), saved.data(), 1_MiB), 0);
      EXPECT_TRUE(group.array("unaligned").to_vector<std::uint8_t>() ==
                  Bytes(saved.begin() + 1_MiB + 3, saved.end()));
    }
  }
  EXPECT_TRUE(ns_.check().ok());
}

TEST_P(GpuCheckpointTest, ASkippedChunkThatWasDamagedIsWrittenAgain) {
  const Gpu gpu;
  const DeviceBytes buffer(model_);
  Checkpoint checkpoint(gpu, ns_, "c");
  checkpoint.add("x", buffer.span());
  const auto save = [&](std::uint64_t step) {
    const std::uint64_t before = gpu.counters().bytes_written;
    checkpoint.save(step, nullptr);
    checkpoint.wait();
    return gpu.counters().bytes_written - before;
  };
  save(1);
  const std::uint64_t first_place = record_of(ns_.group("c").array("x")).data_offset;
  save(2);
  medium_.flip(first_place + 1_MiB);
  store_of(ns_)->trust().revoke_all();
  EXPECT_EQ(save(3), kChunkBytes);
  EXPECT_EQ(save(4), 0U);
  EXPECT_TRUE(ns_.group("c").array("x").to_vector<std::uint8_t>() == model_);
  EXPECT_TRUE(ns_.check().ok());
}

TEST_P(GpuCheckpointTest, ItIsRestoredAndItsDigestsAreThoseOfTheHost) {
  {
    HostCheckpoint on_host(pretend_gpu(), ns_, "c");
    on_host.add("x", model_);
    on_host.save(1);
    on_host.save(2);
  }
  const Gpu gpu;
  const DeviceBytes buffer{Bytes(model_.size())};
  Checkpoint checkpoint(gpu, ns_, "c");
  EXPECT_FAILS(invalid_argument, "'c/x' is not all in the memory",
               checkpoint.add("x", std::span(model_)));
  checkpoint.add("x", buffer.span());
  EXPECT_EQ(checkpoint.restore(nullptr), 2U);
  EXPECT_TRUE(buffer.to_host() == model_);
  checkpoint.save(3, nullptr);
  checkpoint.wait();
  EXPECT_EQ(gpu.counters().bytes_written, 0U);
  checkpoint.save(4, nullptr, Saving::afresh);
  checkpoint.wait();
  EXPECT_EQ(gpu.counters().bytes_written, round_up(model_.size(), kBlockBytes));
  EXPECT_TRUE(ns_.check().ok());
}

}  // namespace
}  // namespace pmgpu::test
