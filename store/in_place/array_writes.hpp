#pragma once

#include <memory>
#include <span>
#include <vector>

#include "store/arrays/stored_array.hpp"
#include "store/in_place/draft_log.hpp"

namespace pmgpu::detail {

/// A transaction's writes to committed arrays. They wait in a redo log, and of two to one byte the
/// later counts. One thread at a time uses it.
class ArrayWrites {
 public:
  explicit ArrayWrites(const std::shared_ptr<Store>& store) : log_(store) {}

  /// Room for `count` entries of `unit` bytes that are about to come, within `span` bytes of an
  /// array, and for their checksums.
  void reserve(std::uint64_t unit, std::uint64_t count, std::uint64_t span);
  void write(const ArrayRecord& array, std::uint64_t offset, std::span<const std::byte> bytes);
  /// They fit the array.
  void scatter(const ArrayRecord& array, const Patches& patches);
  /// Lays them over `bytes`, which the array has from `offset` on.
  void patch(std::uint64_t array_id, std::uint64_t offset, std::span<std::byte> bytes) const;

  [[nodiscard]] bool touches(std::uint64_t array_id) const { return index_.contains(array_id); }
  [[nodiscard]] std::vector<std::uint64_t> array_ids() const;
  /// Throws if a write has failed half-way.
  void require_settled() const;
  /// Commits `edit` with the writes to `arrays`. Those to others are dropped.
  void commit(const ChangeGate& passed, CatalogEdit edit, std::span<const StoredArray> arrays);

 private:
  [[nodiscard]] ReadLog reader() const;
  void append_sums(const StoredArray& array, ArrayLog& changes);

  DraftLog log_;
  LogIndex index_;
  bool spoiled_ = false;
};

}  // namespace pmgpu::detail
