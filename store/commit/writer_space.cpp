// The part of a commit that accounts for space.

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/catalog_log.hpp"
#include "store/format/log_blocks.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {
namespace {

/// A log begins anew once it has grown by a quarter, so each byte is written five times in all.
std::uint64_t capacity_for(std::uint64_t log_bytes) {
  return round_up(log_bytes + (log_bytes / 4), kBlockBytes);
}

/// What a lost commit has stored counts as free for the next writer.
void require_no_reader_past(std::uint64_t generation, const Medium& medium) {
  const auto passing =
      medium.locks().held_by_others({snapshot_lock(generation + 1).offset, kLargestSize / 2});
  // One that has yet to pick its generation locks them all.
  if (!find_pin(medium.locks(), generation + 1) && (!passing || passing->bytes > 1)) return;
  fail(Errc::busy, "a reader of {} has a commit that its medium has lost; close that reader first",
       quote(medium.name()));
}

}  // namespace

void CommitState::claim(StoredState& stored, const Medium& medium) {
  require_no_reader_past(superblock_.generation, medium);
  const auto claim = [&](Extent extent, std::string_view owner) {
    if (Reservation reservation = allocator_.claim(extent)) return reservation;
    fail(Errc::damaged, "the catalog of {} is malformed: {} is misplaced or overlaps other data",
         quote(medium.name()), quote(owner));
  };
  for (std::size_t copy = 0; copy < 2; ++copy)
    catalog_space_[copy] = claim(superblock_.catalog_extent(copy), "catalog");

  const Snapshots& snapshots = stored.catalog.snapshots;
  // Small arrays share a place with each other, and any array with itself in a snapshot.
  std::map<std::array<std::uint64_t, 3>, Reservation> shared;
  const auto claim_array = [&](std::string_view owner, ArrayRecord& array) {
    for (const Extent run : array.runs()) {
      Reservation own;
      Reservation& space = array.is_small() || !snapshots.older().empty()
                               ? shared[{run.offset, run.bytes, array.is_small() ? 0 : array.id}]
                               : own;
      if (!space) space = claim(run, owner);
      array.reservations.push_back(space);
    }
  };
  for_each_stored_array(stored.catalog, claim_array);
  for (const auto& [key, object] : snapshots.older()) {
    if (!object) continue;
    for (auto& [member, array] : object->arrays) claim_array(key.second, array);
  }
  for (const auto& [key, saved] : snapshots.saved())
    saved->reservation = claim(saved->place, "a snapshot");
  for (const auto& [name, object] : stored.catalog.objects()) shared_blocks_.add(object.get());
  saver_.learn(snapshots);
  next_array_id_ = stored.catalog.next_array_id;
  allocator_.retired().add(std::move(stored.retired));
  allocator_.retired().reserve([&](Extent place) { return allocator_.claim(place); });
}

void CommitState::adopt(const Catalog& catalog) {
  catalog_ = std::make_shared<const Catalog>(catalog);
}

NamespaceInfo CommitState::info() const {
  std::unique_lock lock(mutex_);
  const auto catalog = catalog_;
  const std::uint64_t newest = superblock_.generation;
  NamespaceInfo info{
      .format_version = superblock_.version,
      .generation = catalog->generation,
      .size = superblock_.size,
      .used = kHeaderBytes + (2 * superblock_.catalog_extent(0).bytes) + catalog->stored_bytes(),
      .max_size = superblock_.max_size};
  lock.unlock();
  // A handle that shows a snapshot tells the sizes of its own objects.
  if (catalog->generation == newest) info.snapshot_bytes = catalog->snapshot_bytes();
  info.used += info.snapshot_bytes;
  return info;
}

std::uint64_t Writer::place(ArrayRecord& array) const {
  array.id = new_array_id();
  if (array.blocks_laid_out() == 0 || !array.reservations.empty()) return kLargestSize;
  Allocation space = take(array.stored_bytes());
  array.move_to(std::move(space.reservation));
  return space.zero_from;
}

Allocation Writer::take(std::uint64_t bytes) const {
  state_.allocator_.retired().expire();
  CatalogSpace& room = state_.room_for_next_log_;
  if (!room[0]) room = catalog_space(catalog_capacity());
  try {
    return state_.allocator_.allocate(bytes);
  } catch (const Error& error) {
    if (error.code() != Errc::no_space) throw;
  }
  // That room may lie in the only hole that fits.
  room = {};
  Allocation space = state_.allocator_.allocate(bytes);
  room = catalog_space(catalog_capacity());
  return space;
}

CatalogSpace Writer::catalog_space(std::uint64_t capacity) const {
  return {state_.allocator_.allocate(capacity).reservation,
          state_.allocator_.allocate(capacity).reservation};
}

// A full medium must still take a commit that only removes, whose log fits the last one's capacity.
// The last one's space then serves the log after it; a larger log proves that there is other room.
CatalogSpace Writer::space_for_log(std::uint64_t log_bytes) const {
  if (log_bytes > kLargestCatalog) {
    fail(Errc::invalid_argument, "the names and attributes in {} would pass the limit of {}",
         quote(store_->name()), format_size(kLargestCatalog));
  }
  state_.room_for_next_log_ = {};
  const auto with_capacity = [&](std::uint64_t capacity) {
    CatalogSpace space = catalog_space(capacity);
    if (capacity > catalog_capacity()) state_.room_for_next_log_ = catalog_space(capacity);
    return space;
  };
  const std::uint64_t ample = capacity_for(log_bytes);
  const std::uint64_t least =
      std::max({log_block_bytes(log_bytes), catalog_capacity(), kBlockBytes});
  try {
    return with_capacity(ample);
  } catch (const Error& error) {
    if (error.code() != Errc::no_space || least >= ample) throw;
  }
  return with_capacity(least);
}

bool Writer::is_held(Extent extent) const {
  state_.allocator_.retired().expire();
  return state_.allocator_.held_by_readers(extent).has_value();
}

bool Writer::is_read(const ArrayKey& key) const {
  const ArrayRecord& array = state_.catalog_->at(key);
  return (!key.aside && find_pin(store_->medium().locks(), array.appeared)) ||
         std::ranges::any_of(array.runs(), [&](Extent run) { return is_held(run); });
}

Reservation Writer::space_below(std::uint64_t limit, std::uint64_t bytes) const {
  return state_.allocator_.allocate_below(bytes, limit);
}

Reservation Writer::space_above(std::uint64_t lowest, std::uint64_t bytes) const {
  try {
    return state_.allocator_.allocate(bytes, lowest).reservation;
  } catch (const Error& error) {
    if (error.code() != Errc::no_space) throw;
    return nullptr;
  }
}

Reservation Writer::gap_before(std::uint64_t offset) const {
  return state_.allocator_.allocate_before(offset);
}

void Writer::free_behind(const ArrayRecord& array) const {
  for (const Reservation& reservation : array.reservations)
    state_.allocator_.cut(reservation, array.place().end());
}

void Writer::shrink_catalog() const {
  state_.allocator_.retired().expire();
  const std::uint64_t needed =
      encode_catalog(*state_.catalog_, state_.allocator_.retired().all()).size();
  if (capacity_for(needed) < catalog_capacity()) rewrite_catalog();
}

CatalogSpace Writer::lower_catalog() const {
  state_.room_for_next_log_ = {};
  // What readers keep then counts as free, for the size, and is still never taken.
  state_.allocator_.retired().expire();
  state_.allocator_.retired().reserve([](Extent) { return nullptr; });
  const Superblock& now = state_.superblock_;
  for (;; rewrite_catalog()) {
    state_.room_for_next_log_ = {};
    CatalogSpace next = catalog_space(catalog_capacity());
    if (!space_below(std::ranges::max(now.catalog_offsets), catalog_capacity())) return next;
  }
}

std::uint64_t Writer::packed_size() const { return state_.info().used + (2 * catalog_capacity()); }

std::uint64_t Writer::size_needed() const {
  return state_.allocator_.size_needed(round_up(kSmallestNamespace, store_->medium().size_unit()));
}

void Writer::grow(std::uint64_t size) const {
  state_.allocator_.grow(size);
  store_->medium().reserve({0, size});
}

std::uint64_t Writer::resize(std::uint64_t size) const {
  Superblock resized = state_.superblock_;
  resized.size = size;
  if (resized.max_size != 0) resized.max_size = std::max(resized.max_size, size);
  if (size != state_.superblock_.size) commit({}, resized);
  state_.allocator_.set_max_size(resized.max_size);
  trim();
  return state_.superblock_.size;
}

void Writer::trim() const {
  state_.allocator_.retired().expire();
  state_.allocator_.trim(state_.superblock_.size);
}

}  // namespace pmgpu::detail
