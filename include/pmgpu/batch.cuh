#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include <pmgpu/detail/gpu_machine.cuh>
#include <pmgpu/detail/update_log.hpp>
#include <pmgpu/gpu.cuh>
#include <pmgpu/namespace.hpp>

namespace pmgpu {

namespace detail {
class UpdateLogs;
}

/// What a kernel takes to add new values for single elements to a batch. It is good while that
/// lives.
template <class T>
class Updates {
 public:
  /// The array's elements.
  [[nodiscard]] __host__ __device__ std::uint64_t size() const { return log_.units; }

#ifdef __CUDACC__
  /// False if the log is full or the index is out of range; the commit then fails.
  __device__ bool set(std::uint64_t index, const T& value) const {
    T* const place = reinterpret_cast<T*>(log_.append<detail::GpuMachine>(index));
    if (place != nullptr) *place = value;
    return place != nullptr;
  }
#endif

 private:
  friend class Batch;
  explicit Updates(const detail::UpdateLog& log) : log_(log) {}

  detail::UpdateLog log_;
};

/// The same for whole rows: the parts of an array along its first dimension.
template <class T>
class RowUpdates {
 public:
  [[nodiscard]] __host__ __device__ std::uint64_t rows() const { return log_.units; }
  [[nodiscard]] __host__ __device__ std::uint64_t columns() const {
    return log_.unit_bytes / sizeof(T);
  }

#ifdef __CUDACC__
  /// Column c becomes `value_of(c)`. All of `lanes` call it for the same row, and share the
  /// columns; they are a cooperative_groups tile of 1 to 32 threads, or the coalesced threads.
  template <class Lanes, class ValueOf>
  __device__ bool set(const Lanes& lanes, std::uint64_t row, ValueOf value_of) const {
    std::byte* const own =
        lanes.thread_rank() == 0 ? log_.append<detail::GpuMachine>(row) : nullptr;
    T* const place = lanes.shfl(reinterpret_cast<T*>(own), 0);
    if (place == nullptr) return false;
    for (std::uint64_t column = lanes.thread_rank(); column < columns(); column += lanes.size()) {
      place[column] = value_of(column);
    }
    return true;
  }

  /// By one thread.
  __device__ bool set(std::uint64_t row, const T* values) const {
    return set(cooperative_groups::this_thread(), row,
               [values](std::uint64_t column) { return values[column]; });
  }
#endif

 private:
  friend class Batch;
  explicit RowUpdates(const detail::UpdateLog& log) : log_(log) {}

  detail::UpdateLog log_;
};

/// Updates to committed arrays of any size that take effect together or not at all, even across a
/// crash. No map is needed, and reads see none of them before the commit. Of several updates to one
/// place, the one that was appended last counts. Nothing else may store to such a place while
/// commit() runs. One thread at a time may use it, for any number of
/// commits.
class Batch {
 public:
  /// The namespace is open for writing. The batch keeps both alive.
  Batch(const Gpu& gpu, const Namespace& ns);
  Batch(Batch&&) noexcept;
  Batch& operator=(Batch&&) noexcept;
  ~Batch();

  /// Makes room, in GPU and in pinned memory, for `capacity` updates to a plain array in each
  /// commit. An array is added once. The rules for T are those of Array.
  template <class T>
  [[nodiscard]] Updates<T> add(std::string_view name, std::uint64_t capacity) {
    return Updates<T>(add_as(detail::ElementType::of<T>(), name, capacity, false));
  }
  template <class T>
  [[nodiscard]] RowUpdates<T> add_rows(std::string_view name, std::uint64_t capacity) {
    return RowUpdates<T>(add_as(detail::ElementType::of<T>(), name, capacity, true));
  }

  /// Waits for `stream`, which all appending work comes before, and returns the number of updates
  /// once they are applied and durable. Nothing is applied if a log was full (Errc::no_space), an
  /// index was out of range (Errc::invalid_argument), a kernel failed, a touched block is found
  /// damaged, or an array is mapped for reading (Errc::busy). After Errc::io the batch may still
  /// take effect, when the namespace is next opened for writing. The batch is empty afterwards in
  /// every case.
  std::uint64_t commit(cudaStream_t stream);
  void discard(cudaStream_t stream);

 private:
  detail::UpdateLog add_as(const detail::ElementType& type, std::string_view name,
                           std::uint64_t capacity, bool rows);
  [[nodiscard]] detail::UpdateLogs& logs() const;

  int device_;
  std::unique_ptr<detail::UpdateLogs> state_;
};

}  // namespace pmgpu
