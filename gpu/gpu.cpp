#include <pmgpu/gpu.cuh>

#include "access/maps/array_map.hpp"
#include "access/paths/path_choice.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/gpu_processor.hpp"
#include "store/handles.hpp"

namespace pmgpu {

using namespace detail;

namespace {

template <class Inner>
class GpuMap final : public MapState {
 public:
  GpuMap(std::shared_ptr<GpuProcessor> gpu, const PathRequest& request, std::uint64_t length,
         const std::function<std::unique_ptr<Inner>(Path)>& open)
      : gpu_(std::move(gpu)), array_name_(request.array_name) {
    path = choose_path(*gpu_, request, [&](Path candidate) { inner_ = open(candidate); });
    data = const_cast<std::byte*>(inner_->data());
    bytes = length;
  }

  void close(cudaStream_t stream) override {
    const DeviceScope scope(gpu_->device());
    const std::string action = "close the map of array " + quote(array_name_);
    require_no_earlier_failure(action);
    check_cuda(cudaStreamSynchronize(stream), action);
    // A store from some other stream, landing after the checksums, would read as damage for good.
    check_cuda(cudaDeviceSynchronize(), action);
    if constexpr (std::is_same_v<Inner, WriteMap>) inner_->close();
  }

 private:
  std::shared_ptr<GpuProcessor> gpu_;
  std::string array_name_;
  std::unique_ptr<Inner> inner_;
};

}  // namespace

int Gpu::count() noexcept {
  int count = 0;
  if (count_gpus(count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

Gpu::Gpu(int device, const AccessOptions& options)
    : context_(RunOptions{On::gpu, device, options}),
      processor_(std::make_shared<GpuProcessor>(context_)) {}

const std::shared_ptr<GpuProcessor>& Gpu::processor() const {
  if (!processor_) fail(Errc::invalid_argument, "this GPU handle has been moved from");
  return processor_;
}

std::string Gpu::name() const { return processor()->name(); }

Context Gpu::context() const {
  static_cast<void>(processor());
  return context_;
}

PathCounters Gpu::counters(Path path) const { return processor()->counters().of(path); }

std::unique_ptr<MapState> Gpu::map_as(const ElementType& type, const Array& array,
                                      std::uint64_t first,
                                      std::optional<std::uint64_t> count) const {
  const ReadHold hold = hold_for_reading(array);
  const auto stored = version_for(*processor(), array, Use::map);
  const Extent part = element_range(stored->name(), stored->record(), type, first, count);
  return std::make_unique<GpuMap<ReadMap>>(
      processor(), request_to_read({stored}, Use::map), part.bytes,
      [&](Path path) { return std::make_unique<ReadMap>(*processor_, stored, part, path); });
}

std::unique_ptr<MapState> Gpu::map_as(const ElementType& type, const NewArray& array) const {
  const auto& draft = Handles::state(array);
  const Extent all = element_range(draft->name(), draft->record(), type, 0, std::nullopt);
  return std::make_unique<GpuMap<WriteMap>>(
      processor(), PathRequest{draft->name(), draft->medium(), Mode::write, Use::map}, all.bytes,
      [&](Path path) { return std::make_unique<WriteMap>(processor_, draft, path); });
}

}  // namespace pmgpu
