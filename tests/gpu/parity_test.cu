#include <cstring>
#include <numeric>

#include <pmgpu/checkpoint.cuh>
#include <pmgpu/paged.cuh>
#include <pmgpu/rows.cuh>

#include "support/access/ways.hpp"
#include "support/gpu/device_bytes.hpp"

namespace pmgpu::test {
namespace {

template <class Ref>
__global__ void take_kernel(Ref from, std::uint64_t count, std::uint8_t* out) {
  for (std::uint64_t i = (blockIdx.x * blockDim.x) + threadIdx.x; i < count;
       i += std::uint64_t{gridDim.x} * blockDim.x) {
    out[i] = from[i];
  }
}

class GpuParityTest : public WayTest {
 protected:
  GpuParityTest() : WayTest(true) {}
  void SetUp() override { require_gpu(); }

  /// Of two stripes, where there is room for that twice.
  static std::uint64_t large_size() { return (is_device(GetParam().medium) ? 5_MiB : 35_MiB) + 5; }
  /// For a reader, which cannot heal it.
  Array with_a_damaged_run() {
    invert(store_of(ns_)->medium_at(0),
           {record_of(ns_.array("x")).data_offset + x_.size() - 256_KiB, 256_KiB});
    return medium_.open().array("x");
  }
};
ON_ALL_WAYS(GpuParityTest);

TEST_P(GpuParityTest, EveryKindOfReadGoesOnPastDamage) {
  const Array x = with_a_damaged_run();
  const Gpu gpu(0, {.path = GetParam().path});
  const auto read_by = [&](const auto& read) {
    const DeviceBytes out{Bytes(x_.size())};
    read(out);
    return out.to_host();
  };
  EXPECT_EQ(read_by([&](auto& out) { gpu.read(x, 0, out.span(), nullptr); }), x_);
  EXPECT_EQ(read_by([&](auto& out) {
              const auto map = gpu.map<const std::uint8_t>(x);
              take_kernel<<<64, 256>>>(map.data(), x_.size(), out.data());
            }),
            x_);
  EXPECT_EQ(read_by([&](auto& out) {
              gpu.stream<const std::uint8_t>(x, nullptr, [&](auto window, std::uint64_t first) {
                take_kernel<<<64, 256>>>(window, window.size(), out.data() + first);
              });
            }),
            x_);
  EXPECT_EQ(read_by([&](auto& out) {
              const Gpu any;
              const Paged<std::uint8_t> paged(GetParam().path == Path::p2p ? any : gpu, x);
              paged.launch(nullptr,
                           [&](auto ref) { take_kernel<<<64, 256>>>(ref, x_.size(), out.data()); });
              paged.wait(nullptr);
            }),
            x_);
}

TEST_P(GpuParityTest, AGatherGoesOnPastDamage) {
  if (GetParam().path == Path::page_cache) GTEST_SKIP() << "no gather takes it";
  Rows<std::uint8_t> rows(Gpu(0, {.path = GetParam().path}), with_a_damaged_run());
  std::vector<std::int64_t> last(5000);
  std::iota(last.begin(), last.end(), x_.size() - last.size());
  Bytes bytes(last.size() * sizeof(std::int64_t));
  std::memcpy(bytes.data(), last.data(), bytes.size());
  const DeviceBytes indices(bytes);
  const DeviceBytes out{Bytes(last.size())};
  rows.gather(std::span(reinterpret_cast<std::int64_t*>(indices.data()), last.size()), out.span(),
              nullptr);
  EXPECT_EQ(out.to_host(), part_of_x(x_.size() - last.size(), last.size()));
}

TEST_P(GpuParityTest, WhatItWritesHasExactParity) {
  const Gpu gpu(0, {.path = write_path()});
  for (const std::uint64_t size : {100_KiB + 1, large_size()}) {
    const DeviceBytes source(random_bytes(size, 2));
    Transaction tx = ns_.begin();
    gpu.offload(tx.create<std::uint8_t>("moved", {size}), 0, source.span(), nullptr).wait();
    gpu.stream<std::uint8_t>(tx.create<std::uint8_t>("streamed", {size}), nullptr,
                             [&](Ref<std::uint8_t> window, std::uint64_t first) {
                               take_kernel<<<64, 256>>>(source.data() + first, window.size(),
                                                        window.data());
                             });
    tx.commit();
    for (const char* name : {"moved", "streamed"}) {
      EXPECT_TRUE(has_exact_parity(ns_.array(name)));
      erase(ns_, name);
    }
  }
}

// Parity that was computed from the medium would take in the damage.
TEST_P(GpuParityTest, ASaveTakesItsParityFromTheBuffer) {
  Bytes state = random_bytes(large_size(), 2);
  const DeviceBytes buffer(state);
  const Gpu gpu(0, {.path = GetParam().path == Path::mapped ? Path::mapped : Path::staged});
  Checkpoint checkpoint(gpu, ns_, "c");
  checkpoint.add("x", buffer.span());
  std::uint64_t first_place = 0;
  for (std::uint64_t step = 1; step <= 3; ++step) {
    for (const std::uint64_t at : {step * 1_MiB, state.size() - 1, kParityRow})
      EXPECT_EQ(cudaMemset(buffer.data() + at, ++state[at], 1), cudaSuccess);
    if (step == 3) medium_.flip(first_place);
    checkpoint.save(step, nullptr);
    checkpoint.wait();
    if (step == 1) first_place = record_of(ns_.group("c").array("x")).data_offset;
  }
  const Array saved = ns_.group("c").array("x");
  EXPECT_TRUE(saved.to_vector<std::uint8_t>() == state);
  EXPECT_EQ(ns_.info().repaired_blocks, 1U);
  EXPECT_TRUE(has_exact_parity(saved));
}

}  // namespace
}  // namespace pmgpu::test
