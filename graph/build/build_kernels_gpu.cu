#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>

#include <algorithm>

#include "gpu/kernels/launch.cuh"
#include "gpu/processor/gpu_processor.hpp"
#include "graph/build/build_kernels.hpp"
#include "graph/build/edge_steps.hpp"

namespace pmgpu::detail {
namespace {

constexpr unsigned kEdgeThreads = 256;

template <class Step>
__global__ void edge_kernel(const Step step, std::uint64_t count) {
  const std::uint64_t index = (std::uint64_t{blockIdx.x} * kEdgeThreads) + threadIdx.x;
  if (index < count) step(index);
}

class GpuBuildKernels final : public BuildKernels {
 public:
  explicit GpuBuildKernels(const GpuProcessor& gpu) : gpu_(gpu) {}

  void run(const EdgeStep& any, std::uint64_t count) override {
    const DeviceScope scope(gpu_.device());
    const LaunchShape shape{static_cast<unsigned>(ceil_div(count, kEdgeThreads)), kEdgeThreads,
                            gpu_.stream()};
    std::visit(
        [&](auto step) {
          launch("launch a pass over edges", edge_kernel<decltype(step)>, shape, step, count);
        },
        any.step);
  }

  std::uint64_t scratch_bytes(std::uint64_t capacity) override {
    DoubleBuffer none;
    return std::max({sort_with(none, nullptr, capacity, 64, {}),
                     sort_with(none, &none, capacity, 64, {}),
                     unique_with(none, capacity, nullptr, {})});
  }

  void sort(DoubleBuffer& keys, DoubleBuffer& values, std::uint64_t count, unsigned bits,
            std::span<std::byte> scratch) override {
    sort_with(keys, values.current != nullptr ? &values : nullptr, count, bits, scratch);
  }

  void unique(DoubleBuffer& keys, std::uint64_t count, std::uint64_t* left,
              std::span<std::byte> scratch) override {
    unique_with(keys, count, left, scratch);
    std::swap(keys.current, keys.spare);
  }

 private:
  // Without scratch, these two only return how much they need.

  std::size_t sort_with(DoubleBuffer& keys, DoubleBuffer* values, std::uint64_t count,
                        unsigned bits, std::span<std::byte> scratch) const {
    const DeviceScope scope(gpu_.device());
    std::size_t bytes = scratch.size();
    cub::DoubleBuffer<std::uint64_t> own_keys(keys.current, keys.spare);
    if (values == nullptr) {
      check_cuda(
          cub::DeviceRadixSort::SortKeys(scratch.data(), bytes, own_keys, static_cast<int>(count),
                                         0, static_cast<int>(bits), gpu_.stream()),
          "sort arcs");
    } else {
      cub::DoubleBuffer<std::uint64_t> own_values(values->current, values->spare);
      check_cuda(cub::DeviceRadixSort::SortPairs(scratch.data(), bytes, own_keys, own_values,
                                                 static_cast<int>(count), 0, static_cast<int>(bits),
                                                 gpu_.stream()),
                 "sort arcs");
      *values = {own_values.Current(), own_values.Alternate()};
    }
    keys = {own_keys.Current(), own_keys.Alternate()};
    return bytes;
  }

  std::size_t unique_with(const DoubleBuffer& keys, std::uint64_t count, std::uint64_t* left,
                          std::span<std::byte> scratch) const {
    const DeviceScope scope(gpu_.device());
    std::size_t bytes = scratch.size();
    check_cuda(cub::DeviceSelect::Unique(scratch.data(), bytes, keys.current, keys.spare, left,
                                         static_cast<int>(count), gpu_.stream()),
               "merge duplicate arcs");
    return bytes;
  }

  const GpuProcessor& gpu_;
};

}  // namespace

std::unique_ptr<BuildKernels> make_gpu_build_kernels(Processor& gpu) {
  return std::make_unique<GpuBuildKernels>(dynamic_cast<GpuProcessor&>(gpu));
}

int gpu_holding(const void* address) { return device_of(address); }

}  // namespace pmgpu::detail
