#include <algorithm>

#include "gpu/kernels/launch.cuh"
#include "gpu/kernels/row_kernels.hpp"

namespace pmgpu::detail {
namespace {

constexpr unsigned kPassThreads = 256;

/// Blocks start in order, so with one item for each thread the resident ones read near each other.
__global__ void row_pass_kernel(const RowWork work, RowPass pass, std::uint64_t items) {
  const std::uint64_t stride = std::uint64_t{gridDim.x} * kPassThreads;
  for (auto item = (std::uint64_t{blockIdx.x} * kPassThreads) + threadIdx.x; item < items;
       item += stride) {
    work.run(pass, item);
  }
}

}  // namespace

void launch_row_pass(const RowWork& work, RowPass pass, cudaStream_t stream) {
  const std::uint64_t items = work.items(pass);
  const auto grid = std::min<std::uint64_t>(ceil_div(items, kPassThreads), 1U << 30U);
  launch("launch a pass over rows", row_pass_kernel,
         {static_cast<unsigned>(grid), kPassThreads, stream}, work, pass, items);
}

}  // namespace pmgpu::detail
