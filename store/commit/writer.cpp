#include "store/commit/writer.hpp"

#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "store/sharing/locking.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

std::shared_ptr<const Catalog> CommitState::catalog() const {
  const std::scoped_lock guard(mutex_);
  return catalog_;
}

StoredState CommitState::reread(Medium& medium) const {
  // Locks do not tell a handle of its own commits.
  const std::scoped_lock guard(publishing_);
  return read_stored_state(medium, Pin::no);
}

Writer::Writer(Store& store) : store_(store.shared_from_this()), state_(store.commit_state()) {
  store.require_writable();  // the lock may be held by a thread that is stuck
  lock_ = std::unique_lock(state_.writing_);
  store.require_writable();
}

void Writer::commit(CatalogEdit edit, std::uint64_t size) const {
  const TraceRange trace("commit");
  store_->require_writable();
  Medium& medium = store_->medium();
  Superblock superblock = state_.superblock_;
  ++superblock.generation;

  Catalog next = apply_edit(*state_.catalog_, std::move(edit), superblock.generation);
  next.next_array_id = state_.next_array_id_;
  next.removed = removed_but_still_read(*state_.catalog_, next, medium.locks());
  const std::vector<std::byte> bytes = encode_catalog(next);
  if (bytes.size() > kLargestCatalog) {
    fail(Errc::invalid_argument, "the names and attributes in {} would pass the limit of {}",
         quote(medium.name()), format_size(kLargestCatalog));
  }
  auto catalog = std::make_shared<const Catalog>(std::move(next));
  std::array<Reservation, 2> space = catalog_space(bytes.size());
  // A full medium must still take a commit that only removes. The old catalog's space serves for
  // that, unless it is too small; then proving that there is other room is part of this commit.
  std::array<Reservation, 2> room_for_next;
  if (bytes.size() > superblock.catalog_extent(0).bytes)
    room_for_next = catalog_space(bytes.size());

  superblock.size = state_.allocator_.size_needed(size);
  superblock.catalog_offsets = {space[0]->offset, space[1]->offset};
  superblock.catalog_bytes = bytes.size();
  superblock.catalog_checksum = crc32c(bytes, crc32c(superblock.uuid));
  for (const std::uint64_t offset : superblock.catalog_offsets) medium.write(offset, bytes);
  store_->sync();

  pause_for_readers(medium);
  const Page page = encode_superblock(superblock);
  const std::scoped_lock publishing(state_.publishing_);
  for (std::size_t copy = 0; copy < 2; ++copy) write_superblock(copy, page);

  // Only now may the old catalog's space, and that of removed arrays, become free.
  state_.catalog_space_.swap(space);
  store_->revisions().learn(catalog);
  if (!catalog->redo_log) store_->forget_pending_log();
  const std::scoped_lock guard(state_.mutex_);
  state_.superblock_ = superblock;
  state_.catalog_.swap(catalog);
}

void Writer::write_superblock(std::size_t copy, const Page& page) const {
  store_->or_fail_for_good([&] { store_->medium().write(kSuperblockOffsets[copy], page); });
  store_->sync();
}

void Writer::heal(const StoredState& stored) const {
  Medium& medium = store_->medium();
  for (std::size_t copy = 0; copy < 2; ++copy) {
    const Extent extent = stored.superblock.catalog_extent(copy);
    if (stored.catalog_is_sound[copy]) {
      medium.flush(extent);
    } else {
      medium.reserve(extent);
      std::vector<std::byte> blocks = stored.catalog_bytes;
      blocks.resize(extent.bytes);  // only a write of all of a bad block replaces it
      medium.write(extent.offset, blocks);
    }
  }
  store_->sync();
  // A killed writer or a failed sync can leave a superblock that reads as written but is not
  // durable, so both are written again before the space of an older commit is reused. The one in
  // doubt goes first, while the other still stands.
  const Page& newest = stored.superblock_pages[stored.newest_copy];
  const Page& other = stored.superblock_pages[1 - stored.newest_copy];
  const bool newest_is_in_doubt = other != newest && stored.superblocks_are_sound;
  const std::size_t first = newest_is_in_doubt ? stored.newest_copy : 1 - stored.newest_copy;
  for (const std::size_t copy : {first, 1 - first}) {
    medium.reserve({kSuperblockOffsets[copy], kBlockBytes});
    write_superblock(copy, newest);
  }
}

TransactionLock::TransactionLock(Store& store) : store_(store) {
  const Writer writer(store);
  if (store.commit_state().transaction_open_.exchange(true)) {
    fail(Errc::busy, "{} already has an open transaction; commit or destroy it first",
         quote(store.name()));
  }
}

TransactionLock::~TransactionLock() {
  try {
    // It throws after a failed commit, whose larger size may be in a superblock.
    Writer(store_).trim();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next writer trims again
  }
  store_.commit_state().transaction_open_ = false;
}

}  // namespace pmgpu::detail
