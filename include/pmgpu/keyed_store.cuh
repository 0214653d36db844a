#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include <pmgpu/detail/gpu_machine.cuh>
#include <pmgpu/detail/keyed_client.hpp>
#include <pmgpu/gpu.cuh>
#include <pmgpu/keyed_store.hpp>
#include <pmgpu/records.hpp>

namespace pmgpu {

namespace detail {
class MappedKeyedStore;
}

struct KeyedMapOptions {
  /// Pinned host memory for what one launch puts, up to 64 GiB. A key and its value take 8 bytes
  /// more, rounded up to 128. With 0, or in a reader, kernels only find. The default is 256 MiB, or
  /// an eighth of the host budget or of the store's capacity if that is less.
  std::optional<std::uint64_t> room;
};

/// Room for a value, which its thread or group writes and then publishes once. One that is dropped
/// changes nothing.
class [[nodiscard]] NewValue {
 public:
  /// False if it was refused; publishing it then says why.
  __host__ __device__ explicit operator bool() const { return data() != nullptr; }
  /// At a multiple of 8. It does not start as zeros.
  [[nodiscard]] __host__ __device__ void* data() const { return draft_.value; }

 private:
  friend class KeyedRef;
  detail::keyed::Draft draft_;
};

/// What a kernel takes to use a keyed store. It is good for the work that KeyedMap::launch puts on
/// its stream.
///
/// Each call is atomic, and the launch's other threads see a change at once. A change is durable no
/// sooner than its key's earlier ones, and than all that its thread had made or seen. A group is a
/// cooperative_groups::thread_block, a tile of up to 32 threads, or the coalesced threads; all its
/// threads make the call with equal arguments, and get the same answer.
///
/// A launch does not see what others change meanwhile. So an insert may replace such a value, and
/// an erasure may miss it.
class KeyedRef {
 public:
  static constexpr std::uint64_t kLongestValue = detail::keyed::kLongestValue;

  explicit KeyedRef(const detail::keyed::Link& link) : link_(link) {}

#ifdef __CUDACC__
  /// The value, at a multiple of 8. It stays as it is for the rest of the launch, even if it is
  /// replaced or erased.
  [[nodiscard]] __device__ ByteView find(ByteView key) const { return find(Lone(), key); }
  template <class Group>
  [[nodiscard]] __device__ ByteView find(const Group& group, ByteView key) const {
    return client().find(group, key);
  }

  /// Copies the value, in place of any other.
  __device__ Receipt put(ByteView key, ByteView value) const { return put(Lone(), key, value); }
  template <class Group>
  __device__ Receipt put(const Group& group, ByteView key, ByteView value) const {
    return client().put(group, key, value, Publish::put);
  }

  /// The same, unless the key has a value.
  __device__ Receipt insert(ByteView key, ByteView value) const {
    return insert(Lone(), key, value);
  }
  template <class Group>
  __device__ Receipt insert(const Group& group, ByteView key, ByteView value) const {
    return client().put(group, key, value, Publish::insert);
  }

  /// The two halves of a put, for a value that is computed where it will be found.
  __device__ NewValue reserve(ByteView key, std::uint64_t bytes) const {
    return reserve(Lone(), key, bytes);
  }
  template <class Group>
  __device__ NewValue reserve(const Group& group, ByteView key, std::uint64_t bytes) const {
    NewValue value;
    value.draft_ = client().reserve(group, key, bytes);
    return value;
  }
  __device__ Receipt publish(const NewValue& value) const { return publish(Lone(), value); }
  template <class Group>
  __device__ Receipt publish(const Group& group, const NewValue& value) const {
    return client().publish(group, value.draft_, Publish::put);
  }

  /// It is accepted whether or not the key is there, and also by a full store.
  __device__ Receipt erase(ByteView key) const { return client().erase(key); }

  /// True once the change is durable. False if it was refused, or may not be.
  __device__ bool wait(Receipt receipt) const { return wait(Lone(), receipt); }
  template <class Group>
  __device__ bool wait(const Group& group, Receipt receipt) const {
    return detail::appends::Client<detail::GpuMachine>(link_.appends).wait(group, receipt);
  }
#endif

 private:
#ifdef __CUDACC__
  using Lone = detail::LoneThread;
  using Publish = detail::keyed::Publish;

  [[nodiscard]] __device__ detail::keyed::Client<detail::GpuMachine> client() const {
    return detail::keyed::Client<detail::GpuMachine>(link_);
  }
#endif

  detail::keyed::Link link_;
};

/// A keyed store for kernels: its values are mapped and verified, and its index is in GPU memory.
/// It keeps its store and its Gpu alive. Like a Map it keeps the space that it shows, and waits for
/// all work on its GPU when destroyed. Any thread may call it.
class KeyedMap {
 public:
  KeyedMap(const Gpu& gpu, const KeyedStore& store, const KeyedMapOptions& options = {});
  KeyedMap(KeyedMap&&) noexcept;
  KeyedMap& operator=(KeyedMap&&) noexcept;
  ~KeyedMap();

  /// Calls `use`, with the GPU current, to put kernels on `stream`. They see the store as it is
  /// now, and have the whole room. For that it first waits for this map's earlier launches, and if
  /// the store has changed, for all work on the GPU. It throws if a launch has failed.
  void launch(cudaStream_t stream, const std::function<void(KeyedRef)>& use) const;
  /// Waits for `stream` and the last launch, and until every change that was accepted is durable.
  /// It throws if a kernel or a change failed, and so does every later call.
  void wait(cudaStream_t stream) const;
  /// That of the last launch. It is less than was asked for once the store is nearly full.
  [[nodiscard]] std::uint64_t room() const;

 private:
  int device_;
  std::unique_ptr<detail::MappedKeyedStore> state_;
};

}  // namespace pmgpu
