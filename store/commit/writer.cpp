#include "store/commit/writer.hpp"

#include <random>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "store/format/catalog_log.hpp"
#include "store/format/log_blocks.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {
namespace {

std::uint64_t draw_stamp() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(std::uint64_t{1} << 63U)(source);
}

}  // namespace

std::shared_ptr<const Catalog> CommitState::catalog() const {
  const std::scoped_lock guard(mutex_);
  return catalog_;
}

StoredState CommitState::reread(Medium& medium) const {
  // Locks do not tell a handle of its own commits.
  const std::scoped_lock guard(publishing_);
  return read_stored_state(medium);
}

Writer::Writer(Store& store) : store_(store.shared_from_this()), state_(store.commit_state()) {
  store.require_writable();  // the lock may be held by a thread that is stuck
  lock_ = std::unique_lock(state_.writing_);
  store.require_writable();
}

void Writer::commit(CatalogEdit edit, Superblock superblock, Log log) const {
  const TraceRange trace("commit");
  store_->require_writable();
  const Catalog& last = *state_.catalog_;
  for (const SavedKey key : state_.saver_.find_unneeded(last.snapshots))
    edit.snapshots.saved[key] = nullptr;
  state_.saver_.save(*this, last, edit);
  Delta delta = apply_edit(last, std::move(edit));
  superblock.generation = delta.catalog.generation;
  delta.catalog.next_array_id = state_.next_array_id_;
  if (!state_.has_left_stamp_) delta.catalog.add_stamp(superblock.generation, draw_stamp());
  state_.allocator_.retired().expire();

  const bool goes_on = log == Log::goes_on && add_to_log(delta, superblock);
  CatalogSpace space = goes_on ? state_.catalog_space_ : begin_log(delta, superblock);
  superblock.size = state_.allocator_.size_needed(superblock.size);
  store_->sync();

  auto catalog = std::make_shared<const Catalog>(std::move(delta.catalog));
  const Page page = encode_superblock(superblock);
  const std::scoped_lock publishing(state_.publishing_);
  for (std::size_t copy = 0; copy < 2; ++copy) write_superblock(copy, page);

  // Only now may the old log's space, and that of removed arrays, become free.
  store_->or_fail_for_good([&] { learn(catalog, delta); });
  state_.catalog_space_.swap(space);
  if (!catalog->redo_log) store_->forget_pending_log();
  const std::scoped_lock guard(state_.mutex_);
  state_.superblock_ = superblock;
  state_.catalog_.swap(catalog);
}

void Writer::learn(const std::shared_ptr<const Catalog>& catalog, Delta& delta) const {
  store_->revisions().learn(catalog, delta.retired);
  state_.allocator_.retired().add(std::move(delta.retired));
  for (const auto& [name, object] : delta.objects)
    state_.shared_blocks_.remove(state_.catalog_->object(name).get());
  for (const auto& [name, object] : delta.objects) state_.shared_blocks_.add(object.get());
  state_.saver_.learn(catalog->snapshots, delta.snapshots);
  state_.has_left_stamp_ = true;
}

bool Writer::add_to_log(const Delta& delta, Superblock& superblock) const {
  const std::vector<std::byte> entries = encode_delta(*state_.catalog_, delta);
  if (!log_has_room(superblock, entries.size())) return false;
  try {
    append_to_log(store_->medium(), entries, superblock);
  } catch (const Error&) {
    // One block that takes no write must not stop every commit.
    store_->require_sound();
    return false;
  }
  return true;
}

CatalogSpace Writer::begin_log(Delta& delta, Superblock& superblock) const {
  // Who reads what this commit retires is known only after it.
  std::vector<RetiredArray> retired = state_.allocator_.retired().all();
  retired.insert(retired.end(), delta.retired.begin(), delta.retired.end());
  std::vector<std::byte> bytes = encode_catalog(delta.catalog, retired);
  CatalogSpace space;
  try {
    space = space_for_log(bytes.size());
  } catch (const Error& error) {
    // Stamps must not keep a full namespace from being emptied. Without them a sync only reads
    // more.
    if (error.code() != Errc::no_space) throw;
    delta.catalog.stamps = {};
    delta.catalog.add_stamp(delta.catalog.generation, draw_stamp());
    bytes = encode_catalog(delta.catalog, retired);
    space = space_for_log(bytes.size());
  }
  begin_log_at({space[0]->offset, space[1]->offset}, space[0]->bytes, superblock);
  append_to_log(store_->medium(), bytes, superblock);
  return space;
}

void Writer::drop_unneeded_blocks() const {
  if (!state_.saver_.find_unneeded(state_.catalog_->snapshots).empty()) commit({});
}

void Writer::upgrade() const {
  try {
    if (state_.superblock_.version < kFormatVersion) commit({});
  } catch (const Error& error) {
    // Every commit tries again, and one that removes objects needs less room.
    if (error.code() != Errc::no_space || store_->has_failed()) throw;
  }
}

void Writer::write_superblock(std::size_t copy, const Page& page) const {
  store_->or_fail_for_good([&] { store_->medium().write(kSuperblockOffsets[copy], page); });
  store_->sync();
}

void Writer::heal(const StoredState& stored) const {
  Medium& medium = store_->medium();
  const auto& offsets = stored.superblock.catalog_offsets;
  for (std::size_t copy = 0; copy < 2; ++copy) {
    medium.flush({offsets[copy], round_up(stored.superblock.catalog_bytes, kBlockBytes)});
    for (const std::uint64_t number : stored.bad_catalog_blocks[copy]) {
      Page twin;
      medium.read(offsets[1 - copy] + (number * kBlockBytes), twin);
      const Extent block{offsets[copy] + (number * kBlockBytes), kBlockBytes};
      medium.reserve(block);
      medium.write(block.offset, twin);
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
  writer.drop_unneeded_blocks();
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
