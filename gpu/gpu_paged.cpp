#include <pmgpu/paged.cuh>

#include "access/maps/paged_array.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/gpu_copier.hpp"
#include "gpu/processor/gpu_processor.hpp"

namespace pmgpu::detail {
namespace {

std::string finishing_work_on(const PagedArray& array) {
  return "finish the work on array " + quote(array.name());
}

}  // namespace

UntypedPaged::UntypedPaged(const Gpu& gpu, const ElementType& type, const Array& array,
                           const PagedOptions& options)
    : device_(gpu.processor()->device()),
      state_(std::make_unique<PagedArray>(gpu.processor(), type, array, options.cache_bytes)) {}

UntypedPaged::UntypedPaged(UntypedPaged&&) noexcept = default;
UntypedPaged& UntypedPaged::operator=(UntypedPaged&&) noexcept = default;
UntypedPaged::~UntypedPaged() = default;

PagedArray& UntypedPaged::state() const {
  if (!state_) fail(Errc::invalid_argument, "this paged array has been moved from");
  return *state_;
}

std::uint64_t UntypedPaged::size() const { return state().size(); }
const PathChoice& UntypedPaged::path() const { return state().path(); }

void UntypedPaged::launch(cudaStream_t stream,
                          const std::function<void(const paging::Source&)>& use) const {
  const std::string action = finishing_work_on(state());
  const DeviceScope scope(device_);
  require_no_capture(stream, action);
  state().launch(
      [&](const paging::Source& source) {
        use(source);
        require_no_earlier_failure(action);
      },
      [&] { return fence_on(device_, stream, action); });
}

void UntypedPaged::wait(cudaStream_t stream) const {
  const std::string action = finishing_work_on(state());
  const DeviceScope scope(device_);
  require_no_capture(stream, action);
  const cudaError_t earlier = cudaGetLastError();
  state().settle([&] { check_cuda(cudaStreamSynchronize(stream), action); });
  check_cuda(earlier, action + ", since an earlier launch or CUDA call failed");
}

}  // namespace pmgpu::detail
