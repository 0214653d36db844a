#include "gpu/kernels/copy_kernel.hpp"
#include "gpu/kernels/launch.cuh"

namespace pmgpu::detail {
namespace {

__global__ void copy_kernel(const Copy* copies) {
  const Copy copy = copies[blockIdx.x];
  copy_share(copy, threadIdx.x, blockDim.x);
}

}  // namespace

void launch_copies(std::span<const Copy> copies, cudaStream_t stream) {
  constexpr unsigned kThreads = 128;
  launch("launch the copy kernel", copy_kernel,
         {static_cast<unsigned>(copies.size()), kThreads, stream}, copies.data());
}

}  // namespace pmgpu::detail
