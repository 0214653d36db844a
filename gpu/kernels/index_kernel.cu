#include <algorithm>

#include <pmgpu/detail/gpu_machine.cuh>

#include "gpu/kernels/index_kernel.hpp"
#include "gpu/kernels/launch.cuh"

namespace pmgpu::detail {
namespace {

constexpr unsigned kLoadThreads = 256;

__global__ void index_load_kernel(const IndexLoad work) {
  const std::uint64_t stride = std::uint64_t{gridDim.x} * kLoadThreads;
  for (auto item = (std::uint64_t{blockIdx.x} * kLoadThreads) + threadIdx.x; item < work.items;
       item += stride) {
    work.run<GpuMachine>(item);
  }
}

}  // namespace

void launch_index_load(const IndexLoad& work, cudaStream_t stream) {
  const auto grid = std::min<std::uint64_t>(ceil_div(work.items, kLoadThreads), 1U << 30U);
  launch("load an index", index_load_kernel, {static_cast<unsigned>(grid), kLoadThreads, stream},
         work);
}

}  // namespace pmgpu::detail
