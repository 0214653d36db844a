#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <pmgpu/detail/index_list.hpp>
#include <pmgpu/gpu.cuh>
#include <pmgpu/row_options.hpp>

namespace pmgpu {

namespace detail {

class RowAccess;

/// Rows without their element type.
class UntypedRows {
 public:
  UntypedRows(const Gpu& gpu, const ElementType& type, const Array& array,
              const RowOptions& options);
  UntypedRows(UntypedRows&&) noexcept;
  UntypedRows& operator=(UntypedRows&&) noexcept;
  ~UntypedRows();

  [[nodiscard]] std::uint64_t rows() const;
  [[nodiscard]] std::uint64_t row_bytes() const;
  [[nodiscard]] const PathChoice& path() const;
  [[nodiscard]] RowCounters counters() const;
  void gather(const IndexList& indices, std::span<std::byte> target, cudaStream_t stream);
  void scatter(const IndexList& indices, std::span<const std::byte> values, cudaStream_t stream);

 private:
  [[nodiscard]] RowAccess& state() const;
  void await(const IndexList& indices, std::span<const std::byte> rows, cudaStream_t stream) const;

  int device_;
  std::unique_ptr<RowAccess> state_;
};

}  // namespace detail

/// Looks up and updates rows of a committed array of any size: its parts along the first dimension.
/// It keeps its array and its Gpu alive, does not hold off edits and batches, and sees them as the
/// Array does. One thread at a time may use it. The rules for T are those of Array.
///
/// Indices are integers of 32 or 64 bits, in any order, and may repeat. They and the rows lie in
/// GPU memory or are pinned, and do not overlap. Both calls wait for `stream`, and return when
/// done.
template <class T>
class Rows {
 public:
  Rows(const Gpu& gpu, const Array& array, const RowOptions& options = {})
      : inner_(gpu, detail::ElementType::of<T>(), array, options) {}

  [[nodiscard]] std::uint64_t rows() const { return inner_.rows(); }
  [[nodiscard]] std::uint64_t columns() const { return inner_.row_bytes() / sizeof(T); }
  /// Of gathers.
  [[nodiscard]] const PathChoice& path() const { return inner_.path(); }
  [[nodiscard]] RowCounters counters() const { return inner_.counters(); }

  /// Row i of `target` becomes row indices[i] of the array. If it throws, none of `target` is good.
  template <class Index>
  void gather(std::span<Index> indices, std::span<T> target, cudaStream_t stream) {
    inner_.gather(detail::IndexList::of(indices), std::as_writable_bytes(target), stream);
  }

  /// Row indices[i] of the array becomes row i of `values`; of equal indices the last counts. It is
  /// one Batch::commit, atomic and durable, and fails as that does. The array is a plain one, from
  /// a namespace that is open for writing.
  template <class Index>
  void scatter(std::span<Index> indices, std::span<const T> values, cudaStream_t stream) {
    inner_.scatter(detail::IndexList::of(indices), std::as_bytes(values), stream);
  }

 private:
  detail::UntypedRows inner_;
};

}  // namespace pmgpu
