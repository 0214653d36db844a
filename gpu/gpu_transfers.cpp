#include <pmgpu/gpu.cuh>

#include "access/transfer/transfer.hpp"
#include "access/windows/streaming.hpp"
#include "base/text.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/gpu_copier.hpp"
#include "gpu/processor/gpu_processor.hpp"
#include "store/commit/draft_array.hpp"
#include "store/handles.hpp"

namespace pmgpu {

using namespace detail;

namespace {

class StreamUser final : public WindowUser {
 public:
  StreamUser(int device, cudaStream_t stream, const std::string& array_name, const UseWindow& use)
      : device_(device), stream_(stream), action_("stream array " + quote(array_name)), use_(use) {
    require_no_earlier_failure(action_);
  }

  void use(std::byte* window, Range elements) override {
    use_(window, elements);
    require_no_earlier_failure(action_);
  }

  void zero(std::byte* window, std::uint64_t bytes) override {
    const DeviceScope scope(device_);
    check_cuda(cudaMemsetAsync(window, 0, bytes, stream_), action_);
  }

  Fence fence() override { return fence_on(device_, stream_); }

  void wait() override {
    const DeviceScope scope(device_);
    check_cuda(cudaStreamSynchronize(stream_), action_);
  }

  void settle() override {
    const DeviceScope scope(device_);
    check_cuda(cudaDeviceSynchronize(), action_);
  }

 private:
  int device_;
  cudaStream_t stream_;
  std::string action_;
  const UseWindow& use_;
};

}  // namespace

Transfer Gpu::prefetch_as(const ElementType& type, const Array& array,
                          std::span<const Range> ranges, std::span<std::byte> target,
                          cudaStream_t stream) const {
  const int device = processor()->device();
  require_on_gpu(device, target, array.name());
  return start_reading(processor_, type, array, ranges, target, fence_on(device, stream));
}

Transfer Gpu::offload_as(const ElementType& type, const NewArray& array, std::uint64_t first,
                         std::span<const std::byte> source, cudaStream_t stream) const {
  const int device = processor()->device();
  const std::string& name = Handles::state(array)->name();
  require_no_earlier_failure("write array " + quote(name));
  require_on_gpu(device, source, name);
  return start_writing(processor_, type, array, first, source, fence_on(device, stream));
}

PathChoice Gpu::stream_as(const ElementType& type, const Array& array, const StreamOptions& options,
                          cudaStream_t stream, const UseWindow& use) const {
  StreamUser user(processor()->device(), stream, array.name(), use);
  return stream_from(processor_, type, array, options, user);
}

PathChoice Gpu::stream_as(const ElementType& type, const NewArray& array,
                          const StreamOptions& options, cudaStream_t stream,
                          const UseWindow& use) const {
  StreamUser user(processor()->device(), stream, Handles::state(array)->name(), use);
  return stream_into(processor_, type, array, options, user);
}

}  // namespace pmgpu
