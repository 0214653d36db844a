#include "bench/pinned_copy.hpp"

#include "bench/kernels.hpp"
#include "gpu/cuda_calls.hpp"
#include "gpu/gpu_processor.hpp"

namespace pmgpu::bench {

using detail::check_cuda;

PinnedCopy::PinnedCopy(std::uint64_t bytes) : bytes_(bytes) {
  detail::GpuProcessor gpu(0, {});
  gpu.host_budget().require(bytes, "the baseline");
  device_ = gpu.allocate(bytes, "the baseline");
  void* host = nullptr;
  check_cuda(cudaHostAlloc(&host, bytes, cudaHostAllocDefault), "allocate pinned memory");
  host_ = {host, cudaFreeHost};
  fill_random({reinterpret_cast<std::uint64_t*>(device_.get()), bytes / 16 * 2}, 0);
  from_gpu();
}

void PinnedCopy::to_gpu() const {
  check_cuda(cudaMemcpy(device_.get(), host_.get(), bytes_, cudaMemcpyHostToDevice), "copy");
}

void PinnedCopy::from_gpu() const {
  check_cuda(cudaMemcpy(host_.get(), device_.get(), bytes_, cudaMemcpyDeviceToHost), "copy");
}

}  // namespace pmgpu::bench
