#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include <pmgpu/array.hpp>
#include <pmgpu/context.hpp>
#include <pmgpu/edit.hpp>
#include <pmgpu/edit_map.cuh>
#include <pmgpu/keyed_store.hpp>
#include <pmgpu/map.cuh>
#include <pmgpu/path.hpp>
#include <pmgpu/transfer.hpp>

namespace pmgpu {

namespace detail {

class GpuProcessor;
class UntypedPaged;
class UntypedRows;
using UseWindow = std::function<void(void* window, Range elements)>;

}  // namespace detail

/// One GPU and its budgets. Any thread may call it, and no call changes the thread's current
/// device. The rules for T are those of Array.
class Gpu {
 public:
  /// 0 where there is no GPU or no driver.
  static int count() noexcept;

  /// Throws Errc::no_gpu, with the reason, if the device cannot be used.
  explicit Gpu(int device = 0, const AccessOptions& options = {});
  Gpu(Gpu&&) noexcept = default;
  Gpu& operator=(Gpu&&) noexcept = default;
  ~Gpu() = default;

  [[nodiscard]] std::string name() const;
  /// For algorithms, queries and writers that are to share this GPU's budgets.
  [[nodiscard]] Context context() const;

  /// A committed array, or `count` of its elements from `first` on. It returns once they are
  /// verified. Only their blocks are pinned.
  template <class T>
  [[nodiscard]] Map<T> map(const Array& array, std::uint64_t first = 0,
                           std::optional<std::uint64_t> count = {}) const {
    static_assert(std::is_const_v<T>, "use map<const T>, or map Namespace::edit() to write");
    return Map<T>(map_as(detail::ElementType::of<T>(), array, first, count));
  }

  /// A new array, for writing. It holds what has been written so far, and zeros elsewhere.
  template <class T>
  [[nodiscard]] Map<T> map(const NewArray& array) const {
    return Map<T>(map_as(detail::ElementType::of<T>(), array));
  }

  /// The range of an edit, for changes in place. The map takes the edit over, and closing the map
  /// closes it. If this throws, an edit that has changed nothing is undone.
  template <class T>
  [[nodiscard]] EditMap<T> map(Edit edit) const {
    static_assert(!std::is_const_v<T>, "to read, map Namespace::array()");
    return EditMap<T>(map_as(detail::ElementType::of<T>(), std::move(edit)));
  }

  /// Calls `use(Ref<T> window, std::uint64_t first)` for each window of an array, in order; `first`
  /// is the place of window[0] in the array. `use` queues its work on `stream` and need not wait:
  /// the next windows are read meanwhile, and a window lasts until that work is done. It sees only
  /// verified windows. The call returns when all the work is done. Any size, in fixed memory,
  /// unless the options name a path that maps.
  template <class T, class Use>
  PathChoice stream(const Array& array, cudaStream_t stream, Use use,
                    const StreamOptions& options = {}) const {
    static_assert(std::is_const_v<T>, "a committed array is streamed read-only: use const T");
    return stream_as(detail::ElementType::of<T>(), array, options, stream, typed<T>(use));
  }

  /// The same for writing: each window starts as zeros, and goes to the array once its work is
  /// done. If a window fails or `use` throws, the transaction will not commit.
  template <class T, class Use>
  PathChoice stream(const NewArray& array, cudaStream_t stream, Use use,
                    const StreamOptions& options = {}) const {
    return stream_as(detail::ElementType::of<T>(), array, options, stream, typed<T>(use));
  }

  /// Starts to copy `ranges`, in any order and of any number, into `target`, back to back. `target`
  /// is GPU memory or pinned; it is not touched until the work now on `stream` is done, and gets
  /// only verified bytes. Use it after Transfer::wait().
  template <class T>
  Transfer prefetch(const Array& array, std::span<const Range> ranges, std::span<T> target,
                    cudaStream_t stream) const {
    return prefetch_as(detail::ElementType::of<T>(), array, ranges, std::as_writable_bytes(target),
                       stream);
  }

  /// Fills `target` with the elements from `first` on.
  template <class T>
  Transfer prefetch(const Array& array, std::uint64_t first, std::span<T> target,
                    cudaStream_t stream) const {
    const Range range{first, target.size()};
    return prefetch<T>(array, std::span(&range, 1), target, stream);
  }

  /// Starts to copy `source` into the elements from `first` on, once the work now on `stream` is
  /// done. Leave `source` alone until Transfer::wait(). Offloads and prefetches run side by side.
  /// Like Map::close, it throws if this thread has a CUDA error that it has not cleared.
  template <class T>
  Transfer offload(const NewArray& array, std::uint64_t first, std::span<T> source,
                   cudaStream_t stream) const {
    return offload_as(detail::ElementType::of<T>(), array, first, std::as_bytes(source), stream);
  }

  /// As prefetch and offload, but they wait.
  template <class T>
  PathChoice read(const Array& array, std::span<const Range> ranges, std::span<T> target,
                  cudaStream_t stream) const {
    return finish(prefetch<T>(array, ranges, target, stream));
  }
  template <class T>
  PathChoice read(const Array& array, std::uint64_t first, std::span<T> target,
                  cudaStream_t stream) const {
    return finish(prefetch<T>(array, first, target, stream));
  }
  template <class T>
  PathChoice write(const NewArray& array, std::uint64_t first, std::span<T> source,
                   cudaStream_t stream) const {
    return finish(offload<T>(array, first, source, stream));
  }

  /// As KeyedStore::put, of values in GPU memory or pinned, once the work now on `stream` is done.
  void put(const KeyedStore& store, std::span<const std::string_view> keys,
           std::span<const std::span<const std::byte>> values, cudaStream_t stream) const;
  /// As KeyedStore::get_many, into such memory. That is not touched until the work now on `stream`
  /// is done, and is filled when this returns.
  void get_many(const KeyedStore& store, std::span<const std::string_view> keys,
                const KeyedStore::Allocate& allocate, cudaStream_t stream) const;

  /// Since this object was made, without what borrowed its context(). Path::automatic gives the sum
  /// of all paths.
  [[nodiscard]] PathCounters counters(Path path = Path::automatic) const;

 private:
  friend class Batch;
  friend class Checkpoint;
  friend class KeyedMap;
  friend class LogAppender;
  friend class LogFollower;
  friend class detail::UntypedPaged;
  friend class detail::UntypedRows;

  template <class T, class Use>
  static detail::UseWindow typed(Use& use) {
    return [&use](void* window, Range elements) {
      use(Ref<T>(static_cast<T*>(window), elements.count), elements.first);
    };
  }
  static PathChoice finish(Transfer transfer) {
    transfer.wait();
    return transfer.path();
  }

  PathChoice stream_as(const detail::ElementType& type, const Array& array,
                       const StreamOptions& options, cudaStream_t stream,
                       const detail::UseWindow& use) const;
  PathChoice stream_as(const detail::ElementType& type, const NewArray& array,
                       const StreamOptions& options, cudaStream_t stream,
                       const detail::UseWindow& use) const;
  Transfer prefetch_as(const detail::ElementType& type, const Array& array,
                       std::span<const Range> ranges, std::span<std::byte> target,
                       cudaStream_t stream) const;
  Transfer offload_as(const detail::ElementType& type, const NewArray& array, std::uint64_t first,
                      std::span<const std::byte> source, cudaStream_t stream) const;
  [[nodiscard]] std::unique_ptr<detail::MapState> map_as(const detail::ElementType& type,
                                                         const Array& array, std::uint64_t first,
                                                         std::optional<std::uint64_t> count) const;
  [[nodiscard]] std::unique_ptr<detail::MapState> map_as(const detail::ElementType& type,
                                                         const NewArray& array) const;
  [[nodiscard]] std::unique_ptr<detail::MapState> map_as(const detail::ElementType& type,
                                                         Edit edit) const;
  [[nodiscard]] const std::shared_ptr<detail::GpuProcessor>& processor() const;

  Context context_;
  std::shared_ptr<detail::GpuProcessor> processor_;
};

}  // namespace pmgpu
