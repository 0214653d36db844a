#pragma once

// The one way from a commit to the next. docs/durability.md has the order of its writes.

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include <pmgpu/namespace.hpp>

#include "store/format/catalog_edit.hpp"
#include "store/format/stored_state.hpp"
#include "store/snapshots/block_saver.hpp"
#include "store/space/allocator.hpp"
#include "store/space/shared_blocks.hpp"

namespace pmgpu::detail {

/// For the two copies.
using CatalogSpace = std::array<Reservation, 2>;

/// The commit that a handle sees. Any thread may look at it, and only a Writer reaches the rest.
class CommitState {
 public:
  CommitState(Medium& medium, const Superblock& superblock)
      : allocator_(medium, superblock.size, superblock.max_size),
        saver_(medium),
        superblock_(superblock) {}

  /// For a writer, on opening. Free space is whatever the stored state leaves unclaimed.
  void claim(StoredState& stored, const Medium& medium);
  /// Takes the superblock's catalog, on opening.
  void adopt(const Catalog& catalog);

  [[nodiscard]] std::shared_ptr<const Catalog> catalog() const;
  /// Only the format version, the generation and the sizes.
  [[nodiscard]] NamespaceInfo info() const;
  /// What `medium` holds now.
  [[nodiscard]] StoredState reread(Medium& medium) const;

 private:
  friend class Writer;
  friend class TransactionLock;

  std::recursive_mutex writing_;  // guards these
  Allocator allocator_;
  CatalogSpace catalog_space_;
  CatalogSpace room_for_next_log_;  // which new arrays must leave; it may be null
  std::uint64_t next_array_id_ = 1;
  SharedBlocks shared_blocks_;
  BlockSaver saver_;
  bool has_left_stamp_ = false;

  std::atomic<bool> transaction_open_{false};
  mutable std::mutex publishing_;  // held while a commit writes the superblocks
  mutable std::mutex mutex_;       // the rest changes under both this and writing_
  Superblock superblock_;
  std::shared_ptr<const Catalog> catalog_ = std::make_shared<const Catalog>();
};

/// The right to commit and to take space. While it lives the catalog changes only on its thread,
/// which may hold several.
class Writer {
 public:
  /// Throws as Store::require_writable() does.
  explicit Writer(Store& store);

  [[nodiscard]] const std::shared_ptr<Store>& store() const { return store_; }

  /// Everything that `edit` names has been written or flushed.
  void commit(CatalogEdit edit) const { commit(std::move(edit), state_.superblock_); }
  /// Stores the catalog anew, from memory.
  void rewrite_catalog() const { commit({}, state_.superblock_, Log::begins_anew); }
  /// Commits if there are saved blocks that no snapshot needs any more, as any commit would.
  void drop_unneeded_blocks() const;
  /// Commits the current format, if it has an older one and there is room.
  void upgrade() const;
  /// Makes both superblocks and both catalog copies hold `stored`, durably.
  void heal(const StoredState& stored) const;

  /// Gives `array` a new id, and space unless it has reservations. Returns the offset from which
  /// the medium holds only zeros.
  std::uint64_t place(ArrayRecord& array) const;
  [[nodiscard]] std::uint64_t new_array_id() const { return state_.next_array_id_++; }
  /// It leaves room for the next log.
  [[nodiscard]] Allocation take(std::uint64_t bytes) const;
  [[nodiscard]] const SharedBlocks& shared_blocks() const { return state_.shared_blocks_; }

  /// Whether a reader or view of another handle keeps some of `extent` that the catalog does not
  /// show, or has a view of it.
  [[nodiscard]] bool is_held(Extent extent) const;
  /// The same for the array's place, or whether a reader has the array itself.
  [[nodiscard]] bool is_read(const ArrayKey& key) const;

  // Space for moving an array. Each is null if there is none.
  /// The first fit that ends by `limit`.
  [[nodiscard]] Reservation space_below(std::uint64_t limit, std::uint64_t bytes) const;
  /// The first fit from `lowest` on, for which a file grows.
  [[nodiscard]] Reservation space_above(std::uint64_t lowest, std::uint64_t bytes) const;
  /// All the usable space right before `offset`.
  [[nodiscard]] Reservation gap_before(std::uint64_t offset) const;
  /// Frees the space that an array has slid out of.
  void free_behind(const ArrayRecord& array) const;
  /// Commits if the catalog has more room than it needs.
  void shrink_catalog() const;
  /// Commits until the catalog has the lowest place, and returns the place for its next log.
  [[nodiscard]] CatalogSpace lower_catalog() const;

  /// What the namespace would need with no gaps, and with room for the next commit.
  [[nodiscard]] std::uint64_t packed_size() const;
  /// What it needs for the space that is taken now.
  [[nodiscard]] std::uint64_t size_needed() const;
  /// Commits `size`, or size_needed() if that is more, fits a file to that, and returns it.
  [[nodiscard]] std::uint64_t resize(std::uint64_t size) const;
  /// Backs all of `size` with real space, ahead of resize().
  void grow(std::uint64_t size) const;
  /// Gives back what a file has grown by for space that no commit names.
  void trim() const;

 private:
  enum class Log : bool { goes_on, begins_anew };

  /// `superblock` is the last one, but for the sizes.
  void commit(CatalogEdit edit, Superblock superblock, Log log = Log::goes_on) const;
  /// False if the log has no room, or cannot be written there.
  [[nodiscard]] bool add_to_log(const Delta& delta, Superblock& superblock) const;
  [[nodiscard]] CatalogSpace begin_log(Delta& delta, Superblock& superblock) const;
  /// Of a commit that is in both superblocks.
  void learn(const std::shared_ptr<const Catalog>& catalog, Delta& delta) const;
  [[nodiscard]] CatalogSpace space_for_log(std::uint64_t log_bytes) const;
  [[nodiscard]] CatalogSpace catalog_space(std::uint64_t capacity) const;
  [[nodiscard]] std::uint64_t catalog_capacity() const {
    return state_.superblock_.catalog_extent(0).bytes;
  }
  void write_superblock(std::size_t copy, const Page& page) const;

  std::shared_ptr<Store> store_;
  CommitState& state_;
  std::unique_lock<std::recursive_mutex> lock_;
};

/// The right to have a transaction open. One exists at a time. It borrows its store.
class TransactionLock {
 public:
  explicit TransactionLock(Store& store);
  TransactionLock(const TransactionLock&) = delete;
  TransactionLock& operator=(const TransactionLock&) = delete;
  ~TransactionLock();

 private:
  Store& store_;
};

}  // namespace pmgpu::detail
