#include "gpu/processor/cuda_calls.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

std::string take_cuda_error(cudaError_t status) {
  cudaGetLastError();
  return fmt::format("{} ({})", cudaGetErrorString(status), cudaGetErrorName(status));
}

cudaError_t count_gpus(int& count) {
  if (const auto status = cudaGetDeviceCount(&count); status != cudaSuccess) return status;
  // A forked child is still told its parent's count.
  int current = 0;
  return cudaGetDevice(&current) == cudaErrorInitializationError ? cudaErrorInitializationError
                                                                 : cudaSuccess;
}

void check_cuda(cudaError_t status, std::string_view action) {
  if (status != cudaSuccess) fail(Errc::cuda, "cannot {}: {}", action, take_cuda_error(status));
}

void require_no_earlier_failure(const std::string& action) {
  check_cuda(cudaGetLastError(), action + ", since an earlier launch or CUDA call failed");
}

cudaError_t attempt_cuda(const std::function<cudaError_t()>& call) {
  const cudaError_t earlier = cudaPeekAtLastError();
  const cudaError_t status = call();
  if (status != cudaSuccess)
    check_cuda(earlier, "go on, since an earlier launch or CUDA call failed");
  return status;
}

bool is_on_gpu(int device, std::span<const std::byte> buffer) {
  if (buffer.empty()) return true;
  const DeviceScope scope(device);
  const auto is_addressed = [device](const std::byte* address) {
    cudaPointerAttributes place{};
    check_cuda(cudaPointerGetAttributes(&place, address), "inspect a buffer");
    return place.devicePointer == address &&
           (place.type != cudaMemoryTypeDevice || place.device == device);
  };
  return is_addressed(&buffer.front()) && is_addressed(&buffer.back());
}

void require_on_gpu(int device, std::span<const std::byte> buffer, const std::string& array_name) {
  if (is_on_gpu(device, buffer)) return;
  fail(Errc::invalid_argument,
       "the buffer for array {} is not all in the memory of GPU {}, nor pinned; Array::read and "
       "NewArray::write take host memory",
       quote(array_name), device);
}

void require_no_capture(cudaStream_t stream, std::string_view action) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  if (cudaStreamIsCapturing(stream, &status) != cudaSuccess) return;  // the next call says why
  if (status == cudaStreamCaptureStatusNone) return;
  fail(Errc::invalid_argument, "cannot {} while its stream is captured into a graph", action);
}

}  // namespace pmgpu::detail
