// The part of a commit that accounts for space.

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

void CommitState::adopt(Catalog catalog, std::string_view medium_name) {
  const auto claim = [&](Extent extent, std::string_view owner) {
    if (Reservation reservation = allocator_.claim(extent)) return reservation;
    fail(Errc::damaged, "the catalog of {} is malformed: {} is misplaced or overlaps other data",
         quote(medium_name), quote(owner));
  };
  for (std::size_t copy = 0; copy < 2; ++copy)
    catalog_space_[copy] = claim(superblock_.catalog_extent(copy), "catalog");
  for_each_stored_array(catalog, [&](std::string_view owner, ArrayRecord& array) {
    for (const Extent extent : array.extents()) array.reservations.push_back(claim(extent, owner));
  });
  next_array_id_ = catalog.next_array_id;
  catalog_ = std::make_shared<const Catalog>(std::move(catalog));
}

NamespaceInfo CommitState::info() const {
  const std::scoped_lock guard(mutex_);
  NamespaceInfo info{.format_version = superblock_.version,
                     .generation = superblock_.generation,
                     .size = superblock_.size,
                     .used = kHeaderBytes + (2 * superblock_.catalog_extent(0).bytes)};
  for_each_stored_array(*catalog_, [&](std::string_view, const ArrayRecord& array) {
    info.used += total_bytes(array.extents());
  });
  return info;
}

std::uint64_t Writer::place(ArrayRecord& array) const {
  array.id = state_.next_array_id_++;
  if (array.bytes == 0 || !array.reservations.empty()) return kLargestSize;
  Allocation space = state_.allocator_.allocate(array.stored_bytes());
  array.move_to(std::move(space.reservation));
  return space.zero_from;
}

std::array<Reservation, 2> Writer::catalog_space(std::uint64_t bytes) const {
  return {state_.allocator_.allocate(bytes).reservation,
          state_.allocator_.allocate(bytes).reservation};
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
    state_.allocator_.cut(reservation, array.table_offsets[0] + array.stored_bytes());
}

std::array<Reservation, 2> Writer::lower_catalog() const {
  for (const Superblock& now = state_.superblock_;; commit({})) {
    std::array<Reservation, 2> next = catalog_space(now.catalog_bytes);
    if (!space_below(std::ranges::max(now.catalog_offsets), now.catalog_bytes)) return next;
  }
}

std::uint64_t Writer::packed_size() const {
  return state_.info().used + (2 * state_.superblock_.catalog_extent(0).bytes);
}

std::uint64_t Writer::size_needed() const {
  return state_.allocator_.size_needed(round_up(kSmallestNamespace, store_->medium().size_unit()));
}

void Writer::grow(std::uint64_t size) const {
  state_.allocator_.grow(size);
  store_->medium().reserve({0, size});
}

std::uint64_t Writer::resize(std::uint64_t size) const {
  if (size != state_.superblock_.size) commit({}, size);
  trim();
  return state_.superblock_.size;
}

}  // namespace pmgpu::detail
