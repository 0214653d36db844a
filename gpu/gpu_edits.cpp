#include <pmgpu/gpu.cuh>

#include "access/maps/edited_map.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "gpu/processor/cuda_calls.hpp"
#include "gpu/processor/gpu_copier.hpp"
#include "gpu/processor/gpu_processor.hpp"
#include "store/handles.hpp"

namespace pmgpu {

using namespace detail;

namespace {

class GpuEditMap final : public EditMapState {
 public:
  GpuEditMap(const std::shared_ptr<GpuProcessor>& gpu, const ElementType& type,
             std::unique_ptr<EditHold> hold)
      : device_(gpu->device()),
        inner_(gpu, type, std::move(hold)),
        action_("finish the work on array " + quote(inner_.name())) {
    data = inner_.data();
    bytes = inner_.bytes();
    path = inner_.path();
  }

  [[nodiscard]] bool interrupted() const override { return inner_.interrupted(); }

  void launch(cudaStream_t stream, const std::function<void(const ring::Target&)>& use) override {
    const DeviceScope scope(device_);
    require_no_capture(stream, action_);
    inner_.launch(
        [&](const ring::Target& target) {
          use(target);
          require_no_earlier_failure(action_);
        },
        [&] { return fence(stream); });
  }

  void wait(cudaStream_t stream) override {
    const DeviceScope scope(device_);
    require_no_capture(stream, action_);
    const cudaError_t earlier = cudaGetLastError();
    inner_.settle([&] { check_cuda(cudaStreamSynchronize(stream), action_); });
    check_cuda(earlier, action_ + ", since an earlier launch or CUDA call failed");
  }

  void persist(Range elements, cudaStream_t stream) override {
    wait(stream);
    inner_.persist(elements);
  }

  Transfer persist_async(Range elements, cudaStream_t stream) override {
    const DeviceScope scope(device_);
    require_no_capture(stream, action_);
    require_no_earlier_failure(action_);
    return inner_.start_persisting(elements, fence(stream));
  }

  void close(cudaStream_t stream) override {
    const DeviceScope scope(device_);
    wait(stream);
    // A store from some other stream, landing after the checksums, would read as damage for good.
    inner_.settle([&] { check_cuda(cudaDeviceSynchronize(), action_); });
    inner_.close();
  }

 private:
  [[nodiscard]] Fence fence(cudaStream_t stream) const {
    return fence_on(device_, stream, action_);
  }

  int device_;
  EditedMap inner_;
  std::string action_;
};

}  // namespace

EditMapState& EditMapState::of(MapState* state) {
  if (state == nullptr) fail(Errc::invalid_argument, "this map has been closed or moved from");
  return static_cast<EditMapState&>(*state);
}

std::unique_ptr<MapState> Gpu::map_as(const ElementType& type, Edit edit) const {
  static_cast<void>(edit.interrupted());  // it throws for one that has ended
  return std::make_unique<GpuEditMap>(processor(), type, Handles::take_state(edit));
}

}  // namespace pmgpu
