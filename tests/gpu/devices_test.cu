// Objects that lie on a second device, or on several, by every path to a real GPU.

#include <pmgpu/gpu.cuh>

#include "support/gpu/device_bytes.hpp"
#include "support/store/devices.hpp"

namespace pmgpu::test {
namespace {

__global__ void add_one_kernel(EditRef<std::uint8_t> bytes) {
  const std::uint64_t i = (std::uint64_t{blockIdx.x} * blockDim.x) + threadIdx.x;
  ++bytes[i];
  bytes.persist(i);
}

class GpuDevicesTest : public DevicesTest {
 protected:
  void SetUp() override {
    require_gpu();
    x_ = random_bytes(20_MiB + 5, 1);
    make_mirror();
    ns_.attach(cache_);
  }

  /// Returns the devices that served.
  Paths expect_x_by(Path path) const {
    const Gpu gpu(0, {.path = path});
    const DeviceBytes target{Bytes(x_.size())};
    gpu.read(ns_.array("x"), std::vector<Range>{{0, x_.size()}}, target.span(), nullptr);
    EXPECT_TRUE(target.to_host() == x_);
    const auto map = gpu.map<const std::uint8_t>(ns_.array("x"));
    Bytes seen(map.size());
    EXPECT_EQ(cudaMemcpy(seen.data(), map.data(), seen.size(), cudaMemcpyDefault), cudaSuccess);
    EXPECT_TRUE(seen == x_);
    return map.path().devices;
  }
};

TEST_F(GpuDevicesTest, EachPathReadsTheCopyThatItCanServe) {
  EXPECT_EQ(expect_x_by(Path::staged), (Paths{a_, b_}));
  place("x", {b_, cache_});
  EXPECT_EQ(expect_x_by(Path::automatic), Paths{cache_});
  EXPECT_EQ(expect_x_by(Path::mapped), Paths{cache_});
  EXPECT_EQ(expect_x_by(Path::page_cache), Paths{b_});
}

TEST_F(GpuDevicesTest, WhatAKernelWritesReachesEveryCopy) {
  place("x", {a_, b_, cache_});
  {
    const Gpu gpu;
    auto map = gpu.map<std::uint8_t>(ns_.edit("x"));
    map.launch(nullptr, [](EditRef<std::uint8_t> bytes) { add_one_kernel<<<64, 256>>>(bytes); });
    map.close(nullptr);
  }
  for (std::size_t i = 0; i < 64UL * 256; ++i) ++x_[i];
  EXPECT_EQ(expect_x_by(Path::automatic), Paths{cache_});
  EXPECT_TRUE(ns_.check().ok());
  close();
  fs::remove(cache_);
  EXPECT_TRUE(contents_without(a_, b_).at("x") == x_ && contents_without(b_, a_).at("x") == x_);
}

}  // namespace
}  // namespace pmgpu::test
