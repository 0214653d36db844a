#include "native/gpu_calls.hpp"

#include "access/checkpoint/cpu_capturer.hpp"
#include "access/rows/cpu_row_kernels.hpp"
#include "base/text.hpp"

#ifdef PMGPU_HAS_CUDA
#include <pmgpu/gpu.cuh>

#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/gpu_copier.hpp"
#include "gpu/processor/gpu_processor.hpp"
#include "gpu/processor/stream_work.hpp"
#endif

namespace pmgpu::python {

using namespace detail;

#ifdef PMGPU_HAS_CUDA

namespace {

const GpuProcessor& as_gpu(Processor& processor) { return static_cast<GpuProcessor&>(processor); }

cudaStream_t stream_of(StreamHandle handle) {
  return reinterpret_cast<cudaStream_t>(handle);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

int gpu_count() { return Gpu::count(); }

int gpu_of_address(std::uintptr_t address) {
  return device_of(reinterpret_cast<void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

std::shared_ptr<void> enter(Processor& processor) {
  return processor.is_gpu() ? std::make_shared<DeviceScope>(as_gpu(processor).device()) : nullptr;
}

void require_addressable(Processor& processor, std::span<const std::byte> memory,
                         const std::string& array_name) {
  if (processor.is_gpu()) require_on_gpu(as_gpu(processor).device(), memory, array_name);
}

Fence fence_of(Processor& processor, StreamHandle stream) {
  if (stream == kAnyStream) wait_for_stream(processor, stream);
  if (!processor.is_gpu() || stream == kAnyStream || stream == kNoStream) return nullptr;
  const auto scope = enter(processor);
  require_no_capture(stream_of(stream), "move an array");
  return fence_on(as_gpu(processor).device(), stream_of(stream));
}

void wait_for_stream(Processor& processor, StreamHandle stream) {
  if (!processor.is_gpu() || stream == kNoStream) return;
  const auto scope = enter(processor);
  if (stream == kAnyStream)
    return check_cuda(cudaDeviceSynchronize(), "finish the work on the GPU");
  require_no_capture(stream_of(stream), "wait for the GPU");
  check_cuda(cudaStreamSynchronize(stream_of(stream)), "finish the work on the stream");
}

std::unique_ptr<RowKernels> row_kernels_of(Processor& processor) {
  if (processor.is_gpu()) return make_gpu_row_kernels(as_gpu(processor).stream());
  return std::make_unique<CpuRowKernels>();
}

std::unique_ptr<Capturer> capturer_of(Processor& processor, StreamHandle stream,
                                      const std::string& checkpoint) {
  if (!processor.is_gpu()) return std::make_unique<CpuCapturer>();
  if (stream == kAnyStream) wait_for_stream(processor, std::exchange(stream, 0));
  return make_gpu_capturer(as_gpu(processor).device(), stream_of(stream),
                           "save checkpoint " + quote(checkpoint));
}

#else

int gpu_count() { return 0; }
int gpu_of_address(std::uintptr_t) { return -1; }
std::shared_ptr<void> enter(Processor&) { return nullptr; }
void require_addressable(Processor&, std::span<const std::byte>, const std::string&) {}
Fence fence_of(Processor&, StreamHandle) { return nullptr; }
void wait_for_stream(Processor&, StreamHandle) {}
std::unique_ptr<RowKernels> row_kernels_of(Processor&) { return std::make_unique<CpuRowKernels>(); }
std::unique_ptr<Capturer> capturer_of(Processor&, StreamHandle, const std::string&) {
  return std::make_unique<CpuCapturer>();
}

#endif

}  // namespace pmgpu::python
