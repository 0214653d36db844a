#include <pmgpu/paged.cuh>

#include "access/maps/paged_array.hpp"
#include "gpu/processor/gpu_processor.hpp"
#include "gpu/processor/served_streams.hpp"

namespace pmgpu::detail {

UntypedPaged::UntypedPaged(const Gpu& gpu, const ElementType& type, const Array& array,
                           const PagedOptions& options)
    : device_(gpu.processor()->device()),
      state_(std::make_unique<PagedArray>(gpu.processor(), type, array, options.cache_bytes)) {}

UntypedPaged::UntypedPaged(UntypedPaged&&) noexcept = default;
UntypedPaged& UntypedPaged::operator=(UntypedPaged&&) noexcept = default;
UntypedPaged::~UntypedPaged() = default;

PagedArray& UntypedPaged::state() const { return state_or_fail(state_, "paged array"); }

std::uint64_t UntypedPaged::size() const { return state().size(); }
const PathChoice& UntypedPaged::path() const { return state().path(); }

void UntypedPaged::launch(cudaStream_t stream,
                          const std::function<void(const paging::Source&)>& use) const {
  launch_served(device_, stream, state(), use);
}

void UntypedPaged::wait(cudaStream_t stream) const { wait_served(device_, stream, state()); }

}  // namespace pmgpu::detail
