// What a handle takes over from the medium when it opens.

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/commit/writer.hpp"

namespace pmgpu::detail {
namespace {

/// What a lost commit has stored counts as free for the next writer.
void require_no_reader_past(std::uint64_t generation, const DeviceSet& devices) {
  const auto passing =
      devices.locks().held_by_others({snapshot_lock(generation + 1).offset, kLargestSize / 2});
  // One that has yet to pick its generation locks them all.
  if (!find_pin(devices.locks(), generation + 1) && (!passing || passing->bytes > 1)) return;
  fail(Errc::busy, "a reader of {} has a commit that its medium has lost; close that reader first",
       quote(devices.name()));
}

[[noreturn]] void refuse_overlap(const DeviceSet& devices, std::string_view owner) {
  fail(Errc::damaged, "the catalog of {} is malformed: {} is misplaced or overlaps other data",
       quote(devices.name()), quote(owner));
}

}  // namespace

Reservation CommitState::claim(Extent extent, std::string_view owner) {
  const auto device = writers_.find(device_of(extent.offset));
  if (device == writers_.end()) return nullptr;
  Reservation reservation = device->second.allocator().claim(extent);
  if (!reservation) refuse_overlap(devices_, owner);
  return reservation;
}

void CommitState::claim_arrays(Catalog& catalog) {
  // Small arrays share a place with each other, and any array with itself in a snapshot.
  std::map<std::array<std::uint64_t, 3>, Reservation> shared;
  const auto claim_array = [&](std::string_view owner, ArrayRecord& array) {
    const bool may_share = array.is_small() || !catalog.snapshots.older().empty();
    for_each_copy(array, devices_.present(), [&](const ArrayRecord& copy) {
      for (const Extent run : copy.runs()) {
        Reservation own;
        Reservation& space =
            may_share ? shared[{run.offset, run.bytes, array.is_small() ? 0 : array.id}] : own;
        if (!space) space = claim(run, owner);
        array.reservations.push_back(space);
      }
    });
  };
  for_each_stored_array(catalog, claim_array);
  for (const auto& [key, object] : catalog.snapshots.older()) {
    if (!object) continue;
    for (auto& [member, array] : object->arrays) claim_array(key.second, array);
  }
}

void CommitState::claim(Assembly& stored) {
  Catalog& catalog = stored.state.catalog;
  require_no_reader_past(catalog.generation, devices_);
  for (auto [number, superblock] : stored.superblocks) {
    // It may have missed the commit that made it grow.
    if (catalog.devices)
      superblock.size = std::max(superblock.size, catalog.devices->at(number).size);
    writers_.try_emplace(number, devices_, number, superblock, retired_);
  }
  const unsigned source = stored.state.superblock.device;
  const bool is_blank = catalog.generation == 0;
  if (!is_blank && !writers_.at(source).claim_log()) refuse_overlap(devices_, "catalog");
  claim_arrays(catalog);
  for (const auto& [key, saved] : catalog.snapshots.saved())
    saved->reservation = claim(saved->place, "a snapshot");
  for (auto& [number, device] : writers_) {
    if (number != source && !device.claim_log()) refuse_overlap(devices_, "catalog");
  }

  for (const auto& [name, object] : catalog.objects()) shared_blocks_.add(object.get());
  saver_.learn(catalog.snapshots);
  next_array_id_ = catalog.next_array_id;
  retired_.add(std::move(stored.state.retired));
  retired_.reserve([&](Extent place) {
    const auto device = writers_.find(device_of(place.offset));
    return device != writers_.end() ? device->second.allocator().claim(place) : nullptr;
  });
}

void CommitState::adopt(const Assembly& stored) {
  seen_ = {std::make_shared<const Catalog>(stored.state.catalog), stored.state.catalog.generation};
  for (const auto& [number, superblock] : stored.superblocks)
    seen_.sizes[number] = DeviceSizes::of(superblock);
}

std::shared_ptr<const Catalog> CommitState::catalog() const {
  const std::scoped_lock guard(mutex_);
  return seen_.catalog;
}

CommitState::Seen CommitState::seen() const {
  const std::scoped_lock guard(mutex_);
  return seen_;
}

StoredState CommitState::reread(unsigned device) const {
  // Locks do not tell a handle of its own commits.
  const std::scoped_lock guard(publishing_);
  return read_stored_state(devices_.own(device));
}

}  // namespace pmgpu::detail
