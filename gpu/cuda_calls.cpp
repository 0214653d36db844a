#include "gpu/cuda_calls.hpp"

#include "base/error.hpp"

namespace pmgpu::detail {

std::string take_cuda_error(cudaError_t status) {
  cudaGetLastError();
  return fmt::format("{} ({})", cudaGetErrorString(status), cudaGetErrorName(status));
}

void check_cuda(cudaError_t status, std::string_view action) {
  if (status != cudaSuccess) fail(Errc::cuda, "cannot {}: {}", action, take_cuda_error(status));
}

void require_no_earlier_failure(const std::string& action) {
  check_cuda(cudaGetLastError(), action + ", since an earlier launch or CUDA call failed");
}

// A failure here shows in the first checked call that follows.
DeviceScope::DeviceScope(int device) noexcept : device_(device), previous_(device) {
  cudaGetDevice(&previous_);
  if (previous_ != device_) cudaSetDevice(device_);
}

DeviceScope::~DeviceScope() {
  if (previous_ != device_) cudaSetDevice(previous_);
}

}  // namespace pmgpu::detail
