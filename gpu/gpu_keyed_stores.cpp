#include <pmgpu/keyed_store.cuh>

#include "access/records/keyed_transfers.hpp"
#include "access/records/mapped_keyed_store.hpp"
#include "gpu/kernels/index_kernel.hpp"
#include "gpu/processor/gpu_processor.hpp"
#include "gpu/processor/served_streams.hpp"

namespace pmgpu {

using namespace detail;

KeyedMap::KeyedMap(const Gpu& gpu, const KeyedStore& store, const KeyedMapOptions& options)
    : device_(gpu.processor()->device()),
      state_(std::make_unique<MappedKeyedStore>(gpu.processor(), store, options.room,
                                                [&owner = *gpu.processor()](const IndexLoad& work) {
                                                  const DeviceScope scope(owner.device());
                                                  launch_index_load(work, owner.stream());
                                                })) {}

KeyedMap::KeyedMap(KeyedMap&&) noexcept = default;
KeyedMap& KeyedMap::operator=(KeyedMap&&) noexcept = default;
KeyedMap::~KeyedMap() = default;

void KeyedMap::launch(cudaStream_t stream, const std::function<void(KeyedRef)>& use) const {
  launch_served(device_, stream, state_or_fail(state_, "map"),
                [&](const keyed::Link& link) { use(KeyedRef(link)); });
}

void KeyedMap::wait(cudaStream_t stream) const {
  wait_served(device_, stream, state_or_fail(state_, "map"));
}

std::uint64_t KeyedMap::room() const { return state_or_fail(state_, "map").room(); }

void Gpu::put(const KeyedStore& store, std::span<const std::string_view> keys,
              std::span<const std::span<const std::byte>> values, cudaStream_t stream) const {
  const std::string action = "put values into " + quote(store.name());
  const DeviceScope scope(processor()->device());
  require_no_capture(stream, action);
  require_no_earlier_failure(action);
  put_from(processor_, store, keys, values, fence_on(processor_->device(), stream, action));
}

void Gpu::get_many(const KeyedStore& store, std::span<const std::string_view> keys,
                   const KeyedStore::Allocate& allocate, cudaStream_t stream) const {
  const std::string action = "get values from " + quote(store.name());
  const int device = processor()->device();
  const DeviceScope scope(device);
  require_no_capture(stream, action);
  get_into(*processor_, store, keys, allocate, [&] { return fence_on(device, stream, action); });
}

}  // namespace pmgpu
