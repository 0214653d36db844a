#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/os/range_locks.hpp"
#include "store/format/catalog.hpp"
#include "store/snapshots/saved_index.hpp"

namespace pmgpu::detail {

class Store;

/// The reader's side of snapshots. While it lives, the writer saves the blocks of its generation
/// before it changes them. It borrows its store, and any thread may read through it.
class SnapshotHold {
 public:
  /// A passing snapshot of these arrays, or with none of all. It waits only for a commit that is
  /// under way. From then on it holds every new generation, until settle() picks one.
  SnapshotHold(Store& store, std::span<const std::uint64_t> array_ids);
  /// A named one. Throws Errc::not_found if that has been removed.
  SnapshotHold(Store& store, std::uint64_t generation);

  /// On a commit that was the newest after this began. `store` reads the same namespace.
  void settle(Store& store, std::shared_ptr<const Catalog> catalog);
  /// From a named snapshot to an older one; false if that has been removed.
  [[nodiscard]] bool go_back_to(std::uint64_t generation);

  /// Of a passing one.
  [[nodiscard]] const std::shared_ptr<const Catalog>& catalog() const { return catalog_; }
  /// The blocks of `extent` that have been changed since, as of now. A change is announced before
  /// its first byte, so what was read of the others before this call is right.
  [[nodiscard]] std::vector<SavedIndex::Copy> saved_in(Extent extent);

 private:
  void lock(Extent range) const;
  [[nodiscard]] bool hold_named(std::uint64_t generation) const;

  Store* store_;
  std::unique_ptr<RangeLocks> locks_;
  std::shared_ptr<const Catalog> catalog_;
  std::uint64_t generation_ = 0;
  std::mutex mutex_;  // guards the rest
  SavedIndex earliest_;
  std::uint64_t learnt_ = 0;  // the last generation in `earliest_`
  std::uint64_t learnt_stamp_ = 0;
};

}  // namespace pmgpu::detail
