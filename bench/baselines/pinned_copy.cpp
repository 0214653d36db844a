#include "bench/baselines/pinned_copy.hpp"

#include "bench/kernels/kernels.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/gpu_processor.hpp"

namespace pmgpu::bench {

using detail::check_cuda;

PinnedCopy::PinnedCopy(std::uint64_t bytes) : bytes_(bytes) {
  detail::GpuProcessor gpu(0, {});
  device_ = gpu.allocate(bytes, "the baseline");
  // It copies as fast as what cudaHostAlloc gives, which takes ten times as long to get.
  host_ = gpu.allocate_pinned(bytes, "the baseline");
  fill_random({reinterpret_cast<std::uint64_t*>(device_.get()), bytes / 16 * 2}, 0);
  from_gpu();
}

void PinnedCopy::to_gpu() const {
  check_cuda(cudaMemcpy(device_.get(), host_.host, bytes_, cudaMemcpyHostToDevice), "copy");
}

void PinnedCopy::from_gpu() const {
  check_cuda(cudaMemcpy(host_.host, device_.get(), bytes_, cudaMemcpyDeviceToHost), "copy");
}

}  // namespace pmgpu::bench
