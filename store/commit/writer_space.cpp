// The part of a commit that accounts for space.

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/catalog_log.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

std::uint64_t Writer::place(ArrayRecord& array, DeviceMask preferred) const {
  array.id = new_array_id();
  if (array.blocks_laid_out() == 0 || !array.reservations.empty()) return UINT64_MAX;
  Allocation space = take(array.stored_bytes(), preferred);
  array.move_to(std::move(space.reservation));
  return space.zero_from;
}

Allocation Writer::take_on(unsigned device, std::uint64_t bytes) const {
  state_.retired_.expire();
  return on(device).take(bytes);
}

Allocation Writer::take(std::uint64_t bytes, DeviceMask preferred, DeviceMask barred) const {
  const DeviceSet& devices = state_.devices_;
  const DeviceMask durable = devices.durable() - barred;
  if (durable.count() == 1) return take_on(durable.first(), bytes);
  std::vector<unsigned> order = devices.fastest_first(durable);
  // One that was moved into memory, or is yet to be marked as volatile, comes last.
  std::ranges::stable_sort(order, {}, [&](unsigned device) {
    return std::pair(devices.own(device).durability() == Durability::none, !preferred.has(device));
  });
  for (const unsigned device : order) {
    try {
      return take_on(device, bytes);
    } catch (const Error& error) {
      if (error.code() != Errc::no_space) throw;
    }
  }
  fail(Errc::no_space,
       "no space left in {}: no {}durable device has a free run of {}; attach another, or remove "
       "objects or snapshots and run `pmgpu compact`",
       quote(store_->name()), barred ? "other " : "", format_size(bytes));
}

std::shared_ptr<const void> Writer::avoid(std::vector<Extent> extents) const {
  const auto tell_all = [this](const std::vector<Extent>& runs) {
    for (auto& [number, device] : state_.writers_) device.allocator().avoid(runs);
  };
  tell_all(joined_runs(std::move(extents)));
  return {this, [=](const void*) { tell_all({}); }};
}

bool Writer::is_held(Extent extent) const {
  state_.retired_.expire();
  return held_by_readers(state_.retired_, state_.devices_.locks(), extent).has_value();
}

bool Writer::is_read(const ArrayKey& key, unsigned device) const {
  const ArrayRecord array = state_.seen_.catalog->at(key).only_on(DeviceMask::of(device));
  return (!key.aside && find_pin(state_.devices_.locks(), array.appeared)) ||
         std::ranges::any_of(array.runs(), [&](Extent run) { return is_held(run); });
}

std::uint64_t Writer::free_bytes(unsigned device) const {
  DeviceWriter& own = on(device);
  return std::max(own.next_size(), own.max_size()) - kHeaderBytes - own.allocator().bytes_in_use();
}

bool Writer::holds_arrays(unsigned device) const {
  state_.retired_.expire();
  return on(device).holds_arrays();
}

Reservation Writer::space_below(std::uint64_t limit, std::uint64_t bytes) const {
  return on(device_of(limit)).allocator().allocate_below(bytes, limit);
}

Reservation Writer::space_above(std::uint64_t lowest, std::uint64_t bytes) const {
  try {
    return on(device_of(lowest)).allocator().allocate(bytes, lowest).reservation;
  } catch (const Error& error) {
    if (error.code() != Errc::no_space) throw;
    return nullptr;
  }
}

Reservation Writer::gap_before(std::uint64_t offset) const {
  return on(device_of(offset)).allocator().allocate_before(offset);
}

void Writer::free_behind(const ArrayRecord& array) const {
  for (const Reservation& reservation : array.reservations)
    on(array.device()).allocator().cut(reservation, array.place().end());
}

void Writer::shrink_catalog(unsigned device) const {
  state_.retired_.expire();
  const std::uint64_t needed = encode_catalog(*state_.seen_.catalog, state_.retired_.all()).size();
  if (capacity_for_log(needed) < on(device).catalog_capacity()) rewrite_catalog(device);
}

CatalogSpace Writer::lower_catalog(unsigned device) const {
  DeviceWriter& own = on(device);
  // What readers keep then counts as free, for the size, and is still never taken.
  state_.retired_.expire();
  state_.retired_.reserve([](Extent) { return nullptr; });
  for (;; rewrite_catalog(device)) {
    own.release_room_for_next_log();
    CatalogSpace next = own.catalog_space(own.catalog_capacity());
    const std::uint64_t last =
        start_of_device(device) + std::ranges::max(own.superblock().catalog_offsets);
    if (!space_below(last, own.catalog_capacity())) return next;
  }
}

std::uint64_t Writer::packed_size(unsigned device) const {
  const Catalog& catalog = *state_.seen_.catalog;
  return kHeaderBytes + (4 * on(device).catalog_capacity()) + catalog.stored_bytes()[device] +
         catalog.snapshot_bytes()[device];
}

std::uint64_t Writer::size_needed(unsigned device) const {
  return on(device).allocator().size_needed(
      round_up(kSmallestNamespace, state_.devices_.own(device).size_unit()));
}

void Writer::grow(unsigned device, std::uint64_t size) const {
  on(device).allocator().grow(size);
  state_.devices_.own(device).reserve({0, size});
}

std::uint64_t Writer::resize(unsigned device, std::uint64_t size) const {
  DeviceWriter& own = on(device);
  const Superblock& now = own.superblock();
  if (size != now.size) {
    own.set_sizes(size, now.max_size != 0 ? std::max(now.max_size, size) : 0);
    try {
      commit({});
    } catch (...) {
      own.set_sizes(now.size, now.max_size);
      throw;
    }
  }
  trim();
  return now.size;
}

void Writer::trim() const {
  state_.retired_.expire();
  for (auto& [number, device] : state_.writers_) device.trim();
}

}  // namespace pmgpu::detail
