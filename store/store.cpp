#include "store/store.hpp"

#include <chrono>
#include <utility>

#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "store/format/formatting.hpp"
#include "store/in_place/redo_log.hpp"
#include "store/in_place/sealing.hpp"
#include "store/sharing/committed_view.hpp"
#include "store/sharing/locking.hpp"
#include "store/space/slide.hpp"

namespace pmgpu::detail {
namespace {

std::string to_text(const Uuid& uuid) {
  std::string text;
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", std::to_integer<int>(uuid[i]));
  }
  return text;
}

}  // namespace

std::shared_ptr<Store> Store::open(std::unique_ptr<Medium> medium, Mode mode, IfCutShort if_cut) {
  lock_for(*medium, mode);
  if (mode == Mode::write) require_not_reused(*medium);
  StoredState state = read_stored_state(*medium, mode == Mode::read ? Pin::yes : Pin::no, if_cut);
  if (mode == Mode::write && state.superblock.writer_features != 0) {
    fail(Errc::unsupported_format,
         "{} uses features of a newer format (bits {:#x}) and can only be read; upgrade pmgpu",
         quote(medium->name()), state.superblock.writer_features);
  }
  auto store = std::make_shared<Store>(std::move(medium), mode, state.superblock);
  store->adopt(std::move(state));
  if (mode == Mode::write) {
    if (auto loss = replay_redo_log(store, IfStuck::leave_pending))
      store->warnings_.push_back(std::move(*loss));
    if (auto stuck = finish_slides(*store, IfStuck::leave_pending))
      store->warnings_.push_back(std::move(*stuck));
    for (std::string& refusal : seal_after_crash(store))
      store->warnings_.push_back(std::move(refusal));
  }
  return store;
}

std::shared_ptr<Store> Store::format(std::unique_ptr<Medium> medium, const CreateOptions& options) {
  lock_out_everyone(*medium);
  const Superblock blank = prepare_for_format(*medium, options);
  auto store = std::make_shared<Store>(std::move(medium), Mode::write, blank);
  store->commit({});
  store->shutdowns_.open(Mode::write);
  store->medium_->locks().unlock(kReaderLock);
  return store;
}

Store::Store(std::unique_ptr<Medium> medium, Mode mode, const Superblock& superblock)
    : medium_(std::move(medium)),
      mode_(mode),
      uuid_(superblock.uuid),
      uses_(medium_->locks(), mode),
      revisions_(*medium_, mode),
      shutdowns_(*medium_, uuid_, [this] { sync(); }),
      allocator_(*medium_, superblock.size),
      superblock_(superblock) {}

Store::~Store() {
  try {
    if (!failed_ && !is_inherited()) shutdowns_.close();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it reads as a killed writer
  }
}

// Free space is whatever this leaves unclaimed.
void Store::adopt(StoredState state) {
  const auto claim = [&](Extent extent, std::string_view owner) {
    if (Reservation reservation = allocator_.claim(extent)) return reservation;
    fail(Errc::damaged, "the catalog of {} is malformed: {} is misplaced or overlaps other data",
         quote(name()), quote(owner));
  };
  for (std::size_t copy = 0; copy < 2; ++copy) {
    catalog_reservations_[copy] = claim(superblock_.catalog_extent(copy), "catalog");
  }
  for_each_stored_array(state.catalog, [&](std::string_view owner, ArrayRecord& array) {
    for (const Extent extent : array.extents()) array.reservations.push_back(claim(extent, owner));
  });
  revisions_.learn(state);
  if (mode_ == Mode::write) {
    heal(state);
    allocator_.trim(superblock_.size);
    for (std::string& fault : state.faults) fault += ", and the damaged one has been rewritten";
    repairs_ = state.faults;
  }
  shutdowns_.open(mode_);
  warnings_ = std::move(state.faults);
  next_array_id_ = state.catalog.next_array_id;
  catalog_ = std::make_shared<const Catalog>(std::move(state.catalog));
}

Medium& Store::medium() const {
  if (is_inherited()) {
    fail(Errc::invalid_argument, "{} was opened before this process forked; open it again here",
         quote(name()));
  }
  return *medium_;
}

std::shared_ptr<const Catalog> Store::catalog() const {
  const std::scoped_lock guard(mutex_);
  return catalog_;
}

NamespaceInfo Store::info() const {
  const Durability durability = medium().durability();
  const BadBlocks bad = medium_->bad_blocks();
  std::vector<std::string> warnings = warnings_;
  if (shutdowns_.data_is_in_doubt()) {
    warnings.push_back(
        fmt::format("the modules under {} had an unsafe shutdown while it was open for writing, so "
                    "acknowledged writes may be lost; run `pmgpu check --repair`",
                    quote(name())));
  }
  if (bad.some_are_hidden) {
    warnings.push_back(fmt::format(
        "the hardware under {} has bad blocks that cannot be located, which takes root on devdax "
        "and is not possible through the device mapper; a map that touches one raises SIGBUS",
        quote(name())));
  }
  const std::scoped_lock guard(mutex_);
  std::uint64_t used = kHeaderBytes + (2 * superblock_.catalog_extent(0).bytes);
  for_each_stored_array(*catalog_, [&](std::string_view, const ArrayRecord& array) {
    for (const Extent extent : array.extents()) used += extent.bytes;
  });
  return {.medium = medium_->kind(),
          .durability = durability,
          .format_version = superblock_.version,
          .uuid = to_text(uuid_),
          .generation = superblock_.generation,
          .size = superblock_.size,
          .used = used,
          .warnings = std::move(warnings),
          .bad_bytes = total_bytes(bad.runs),
          .unsafe_shutdown = shutdowns_.data_is_in_doubt()};
}

std::vector<std::string> Store::take_repairs() {
  const std::scoped_lock guard(mutex_);
  return std::exchange(repairs_, {});
}

std::shared_ptr<Mapping> Store::map(const ArrayRecord& array, Extent part) {
  Medium& source = medium();
  const std::scoped_lock guard(mutex_);
  std::erase_if(maps_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<Mapping>& shared = maps_[{array.id, part.offset, part.bytes}];
  auto mapping = shared.lock();
  if (mapping) {
    require_no_bad_block(source, source.bad_blocks(), array.on_medium(part));  // as map() does
  } else {
    mapping = source.map(array.on_medium(part), Mode::read);
    shared = mapping;
  }
  return mapping;
}

std::shared_ptr<ViewLocks> Store::view_locks() {
  const Medium& source = medium();
  const std::scoped_lock guard(mutex_);
  if (!view_locks_) view_locks_ = std::make_shared<ViewLocks>(source);
  return view_locks_;
}

std::shared_ptr<const PendingLog> Store::pending_log(const Catalog& catalog) {
  std::unique_lock lock(mutex_);
  if (pending_log_ && catalog.redo_log && pending_log_->id == catalog.redo_log->id)
    return pending_log_;
  lock.unlock();
  auto opened = open_pending_log(*this, catalog);
  lock.lock();
  return pending_log_ = std::move(opened);
}

std::unique_lock<std::recursive_mutex> Store::lock_writer() {
  const std::string& medium_name = medium().name();
  if (mode_ == Mode::read) {
    fail(Errc::read_only, "{} is open for reading; open it with Mode::write to change it",
         quote(medium_name));
  }
  const auto require_no_failure = [&] {
    ask_failure_sources();
    if (!failed_ || !failure_) return;
    fail(Errc::read_only, "{} is read-only since an earlier failure ({}); close and reopen it",
         quote(medium_name), failure_->what());
  };
  require_no_failure();  // the lock may be held by a thread that is stuck
  std::unique_lock lock(writing_);
  require_no_failure();
  return lock;
}

Store::TransactionLock::TransactionLock(std::shared_ptr<Store> store) : store_(std::move(store)) {
  const auto writer = store_->lock_writer();
  if (store_->transaction_open_.exchange(true)) {
    fail(Errc::busy, "{} already has an open transaction; commit or destroy it first",
         quote(store_->name()));
  }
}

Store::TransactionLock::~TransactionLock() {
  try {
    // It throws after a failed commit, whose larger size may be in a superblock.
    const auto writer = store_->lock_writer();
    store_->allocator_.trim(store_->superblock_.size);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next writer trims again
  }
  store_->transaction_open_ = false;
}

std::uint64_t Store::place(ArrayRecord& array) {
  const auto writer = lock_writer();
  array.id = next_array_id_++;
  if (array.bytes == 0 || !array.reservations.empty()) return kLargestSize;
  Allocation space = allocator_.allocate(array.stored_bytes());
  array.lay_out_at(space.reservation->offset);
  array.reservations.push_back(std::move(space.reservation));
  return space.zero_from;
}

void Store::listen_to(std::weak_ptr<const FailureSource> source) {
  const std::scoped_lock guard(mutex_);
  std::erase_if(failure_sources_, [](const auto& other) { return other.expired(); });
  failure_sources_.push_back(std::move(source));
}

void Store::ask_failure_sources() const {
  std::unique_lock lock(mutex_);
  const auto sources = failure_sources_;
  lock.unlock();
  for (const auto& source : sources) {
    if (const auto alive = source.lock()) alive->report_failure();
  }
}

void Store::fail_for_good(const Error& cause) noexcept {
  std::call_once(failing_, [&] {
    failure_ = cause;
    failed_ = true;
  });
}

void Store::require_sound() const {
  static_cast<void>(medium());
  if (failed_ && failure_) throw Error(*failure_);
}

void Store::sync() {
  // The kernel tells only one of two concurrent syncs that a page was lost.
  std::unique_lock one_at_a_time(syncing_, std::defer_lock);
  const MediumKind kind = medium_->kind();
  do {
    require_sound();  // the sync before may be stuck
  } while (kind != MediumKind::memory && kind != MediumKind::devdax &&
           !one_at_a_time.try_lock_until(std::chrono::system_clock::now() + kLookForFailure));
  require_sound();
  or_fail_for_good([&] { medium_->sync(); });
}

void Store::write_superblock(std::size_t copy, const Page& page) {
  or_fail_for_good([&] { medium_->write(kSuperblockOffsets[copy], page); });
  sync();
}

void Store::heal(const StoredState& state) {
  for (std::size_t copy = 0; copy < 2; ++copy) {
    const Extent extent = state.superblock.catalog_extent(copy);
    if (state.catalog_is_sound[copy]) {
      medium_->flush(extent);
    } else {
      medium_->reserve(extent);
      std::vector<std::byte> blocks = state.catalog_bytes;
      blocks.resize(extent.bytes);  // only a write of all of a bad block replaces it
      medium_->write(extent.offset, blocks);
    }
  }
  sync();
  // A killed writer or a failed sync can leave a superblock that reads as written but is not
  // durable, so both are written again before the space of an older commit is reused. The one in
  // doubt goes first, while the other still stands.
  const Page& newest = state.superblock_pages[state.newest_copy];
  const Page& other = state.superblock_pages[1 - state.newest_copy];
  const bool newest_is_in_doubt = other != newest && state.superblocks_are_sound;
  const std::size_t first = newest_is_in_doubt ? state.newest_copy : 1 - state.newest_copy;
  for (const std::size_t copy : {first, 1 - first}) {
    medium_->reserve({kSuperblockOffsets[copy], kBlockBytes});
    write_superblock(copy, newest);
  }
}

StoredState Store::reread() const {
  // Locks do not tell a handle of its own commits.
  const std::scoped_lock guard(publishing_);
  return read_stored_state(medium(), Pin::no);
}

void Store::commit(Catalog next, std::optional<std::uint64_t> size) {
  const TraceRange trace("commit");
  const auto writer = lock_writer();
  next.next_array_id = next_array_id_;
  if (catalog_) next.removed = removed_but_still_read(*catalog_, next, medium_->locks());
  const std::vector<std::byte> bytes = encode_catalog(next);
  if (bytes.size() > kLargestCatalog) {
    fail(Errc::invalid_argument, "the names and attributes in {} would pass the limit of {}",
         quote(name()), format_size(kLargestCatalog));
  }
  auto published = std::make_shared<const Catalog>(std::move(next));
  const auto allocate_pair = [&] {
    return std::array{allocator_.allocate(bytes.size()).reservation,
                      allocator_.allocate(bytes.size()).reservation};
  };
  std::array<Reservation, 2> reservations = allocate_pair();
  // A full medium must still take a commit that only removes. The old catalog's space serves for
  // that, unless it is too small; then proving that there is other room is part of this commit.
  std::array<Reservation, 2> room_for_next;
  if (bytes.size() > superblock_.catalog_extent(0).bytes) room_for_next = allocate_pair();

  Superblock superblock = superblock_;
  ++superblock.generation;
  superblock.size = allocator_.size_needed(size.value_or(superblock.size));
  superblock.catalog_bytes = bytes.size();
  superblock.catalog_checksum = crc32c(bytes, crc32c(uuid_));
  for (std::size_t copy = 0; copy < 2; ++copy) {
    superblock.catalog_offsets[copy] = reservations[copy]->offset;
    medium().write(reservations[copy]->offset, bytes);
  }
  sync();

  pause_for_readers(*medium_);
  const Page page = encode_superblock(superblock);
  const std::scoped_lock publishing(publishing_);
  for (std::size_t copy = 0; copy < 2; ++copy) write_superblock(copy, page);

  // Only now may the old catalog's space, and that of removed arrays, become free.
  catalog_reservations_.swap(reservations);
  revisions_.learn(published);
  const std::scoped_lock guard(mutex_);
  if (!published->redo_log) pending_log_.reset();
  superblock_ = superblock;
  catalog_.swap(published);
}

}  // namespace pmgpu::detail
