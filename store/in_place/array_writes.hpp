#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "store/arrays/stored_array.hpp"
#include "store/in_place/draft_log.hpp"
#include "store/in_place/growth.hpp"

namespace pmgpu::detail {

/// A transaction's writes and appends to committed arrays. Writes wait in a redo log, and of two to
/// one byte the later counts. One thread at a time uses it.
class ArrayWrites {
 public:
  explicit ArrayWrites(const std::shared_ptr<Store>& store)
      : log_(store), gives_parity_(store->gives_parity()) {}
  ArrayWrites(const ArrayWrites&) = delete;
  ArrayWrites& operator=(const ArrayWrites&) = delete;
  ~ArrayWrites();

  /// Room for `count` entries of `unit` bytes that are about to come, within `span` bytes of an
  /// array, and for their checksums and parity.
  void reserve(std::uint64_t unit, std::uint64_t count, std::uint64_t span);
  void write(const ArrayRecord& array, std::uint64_t offset, std::span<const std::byte> bytes);
  /// They fit the array.
  void scatter(const ArrayRecord& array, const Patches& patches);
  /// Writes these runs of `source`, verified, to the same places in `array`.
  void copy_from(const StoredArray& source, const ArrayRecord& array,
                 const std::vector<Extent>& runs);
  /// For a restore, whose writes leave parity alone: puts these runs of it back as `source` has
  /// them.
  void copy_parity_from(const StoredArray& source, const std::vector<Extent>& runs);
  /// The rows have the array's type and shape.
  void append(std::uint64_t array_id, std::shared_ptr<DraftArray> rows);
  /// Lays the writes over `bytes`, which the array has from `offset` on.
  void patch(std::uint64_t array_id, std::uint64_t offset, std::span<std::byte> bytes) const;

  [[nodiscard]] bool is_empty() const { return index_.empty() && appended_.empty(); }
  /// Of those with writes, whose gate the commit must pass.
  [[nodiscard]] std::vector<std::uint64_t> array_ids() const;
  /// Throws if a write has failed half-way, or new rows are still being filled.
  void require_settled() const;
  /// Commits the result of `make_edit` with what goes to the arrays that it leaves. It asks again
  /// if it had to move any.
  void commit(const ChangeGate& passed, const std::function<CatalogEdit()>& make_edit);

 private:
  [[nodiscard]] ReadLog reader() const;
  void require_unspoiled() const;
  /// False if none had to move.
  [[nodiscard]] bool make_room(const Writer& writer, const CatalogEdit& edit,
                               const std::set<std::uint64_t>& ids) const;
  void log_page(std::uint64_t array_id, std::uint64_t region, const TablePage& page);
  /// As sum_region() takes them.
  void log_sums(const StoredArray& before, const StoredArray& array, ParityLog* parity);
  /// Returns the record that the array will have.
  ArrayRecord log_new_rows(const StoredArray& array, const NewRows& rows, ParityLog* parity);
  /// Adds the checksums and the parity to the log, and returns the record that the array will have.
  ArrayRecord complete_log(const StoredArray& array, bool is_restored, InPlaceEdit& change);
  /// Says in `change` what its writes touch, and holds off maps.
  [[nodiscard]] ArrayUses::Token begin_change(const StoredArray& array, InPlaceEdit& change) const;

  DraftLog log_;
  bool gives_parity_;
  LogIndex index_;
  std::map<std::uint64_t, NewRows> appended_;
  bool spoiled_ = false;
};

}  // namespace pmgpu::detail
