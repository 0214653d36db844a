#pragma once

#include <memory>
#include <span>
#include <string>

#include <pmgpu/row_options.hpp>

#include "access/rows/row_space.hpp"
#include "store/in_place/patches.hpp"

namespace pmgpu::detail {

/// Gathers and scatters the rows of one array. One thread at a time uses it, and the work that made
/// its arguments is done. Buffers and indices are the processor's.
class RowAccess {
 public:
  /// Chooses the path.
  RowAccess(std::shared_ptr<Processor> processor, std::unique_ptr<RowKernels> kernels,
            const ElementType& type, const Array& array, const RowOptions& options);

  [[nodiscard]] const std::string& name() const { return handle_.name(); }
  [[nodiscard]] std::uint64_t rows() const { return handle_.bytes() / row_bytes_; }
  [[nodiscard]] std::uint64_t row_bytes() const { return row_bytes_; }
  [[nodiscard]] const PathChoice& path() const { return path_; }
  [[nodiscard]] RowCounters counters() const { return counters_; }

  void gather(const IndexList& indices, std::span<std::byte> target);
  void scatter(const IndexList& indices, std::span<const std::byte> values);

 private:
  void open_source(const std::shared_ptr<const StoredArray>& stored);
  void open_cache(std::uint64_t bytes);
  void forget_verified(const Trust& trust);
  void catch_up();
  void adopt(const StoredArray& version);
  void require_rows(const IndexList& indices, std::uint64_t buffer_bytes) const;
  RowWork make_work(const IndexList& indices, std::byte* buffer);
  /// Loads the entries, which start at `first_place` of the caller's indices, and checks them.
  RowWork begin(const IndexList& indices, std::byte* buffer, std::uint64_t first_place);
  void gather_all(const IndexList& indices, std::span<std::byte> target);
  /// By the path `staged`, whose reads mend it.
  void gather_past_damage(const IndexList& indices, std::span<std::byte> target);
  void reading(const std::function<void()>& gather_rows);
  /// In one launch. False where that is not enough: for many rows, a cache, a block that has yet to
  /// be verified, or an index out of range.
  bool gather_at_once(const IndexList& indices, std::byte* target);
  void gather_step(RowWork work);
  void reserve_outbox(std::uint64_t bytes, std::string_view purpose);
  /// Returns the array's new state if the cache was up to date until then, and otherwise null.
  std::shared_ptr<const StoredArray> commit(const Patches& patches);

  const std::shared_ptr<Processor> processor_;
  const std::unique_ptr<RowKernels> kernels_;
  const Array handle_;
  const std::uint64_t row_bytes_;
  PathChoice path_;
  std::unique_ptr<RowSource> source_;
  std::unique_ptr<RowSpace> space_;            // null if no source could be opened
  std::optional<std::uint64_t> source_place_;  // of the array, if the source reads it there
  bool has_met_damage_ = false;
  Arena cache_memory_;
  HotRows cache_;
  PinnedMemory flag_;
  PinnedMemory outbox_;
  std::uint64_t outbox_bytes_ = 0;

  /// What the cache and the source hold is true of this state of the array. Null after a failure.
  std::shared_ptr<const StoredArray> array_;
  Trust::Time verified_since_;  // of what the source has verified
  std::uint64_t round_ = 0;
  RowCounters counters_;
};

}  // namespace pmgpu::detail
