#include "store/commit/writer.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "store/devices/copies.hpp"
#include "store/format/formatting.hpp"
#include "store/parity/healing.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

Writer::Writer(Store& store) : store_(store.shared_from_this()), state_(store.commit_state()) {
  store.require_writable();  // the lock may be held by a thread that is stuck
  lock_ = std::unique_lock(state_.writing_);
  store.require_writable();
}

bool Writer::is_on_this_thread(Store& store) {
  return store.commit_state().writing_.is_held_here();
}

std::optional<Writer> Writer::if_free(Store& store) {
  const std::unique_lock lock(store.commit_state().writing_, std::try_to_lock);
  return lock ? std::optional<Writer>(std::in_place, store) : std::nullopt;
}

void Writer::commit(CatalogEdit edit, Order order) const {
  const TraceRange trace("commit");
  store_->require_writable();
  const Catalog& last = *state_.seen_.catalog;
  std::optional<DeviceTable> table = std::move(edit.devices);
  if (last.devices) {
    if (!table) table = *last.devices;
    edit.absent = DeviceMask::all() - state_.devices_.present();
    copy_new_arrays(*this, last, edit);
  }
  for (const SavedKey key : state_.saver_.find_unneeded(last.snapshots))
    edit.snapshots.saved[key] = nullptr;
  state_.saver_.save(*this, last, edit);
  const bool moves_snapshots = edit.moves_snapshots;
  Delta delta = apply_edit(last, std::move(edit));
  delta.catalog.next_array_id = state_.next_array_id_;
  if (!state_.has_left_stamp_) delta.catalog.add_stamp(delta.catalog.generation, draw_id());
  state_.retired_.expire();
  if (table) {
    *table = brought_up_to_date(std::move(*table), last);
    if (!last.devices || *table != *last.devices)
      delta.catalog.devices = std::make_shared<const DeviceTable>(std::move(*table));
  }

  Nexts nexts = write_logs(last, delta, order.new_logs);
  for (DeviceWriter::Next& next : nexts) {
    next.superblock.is_without_parity = store_->gives_parity() ? 0 : 1;
    if (store_->gives_parity()) next.superblock.writer_features |= kParityFeature;
  }
  store_->sync();
  auto catalog = std::make_shared<const Catalog>(std::move(delta.catalog));
  const std::scoped_lock publishing(state_.publishing_);
  if (order.first) write_superblocks(nexts, order.first, IsLast::no);
  write_superblocks(nexts, DeviceMask::all() - order.first, IsLast::yes);

  // Only now may the old logs' space, and that of removed arrays, become free.
  if (moves_snapshots) state_.saver_.forget();
  store_->or_fail_for_good([&] { learn(catalog, delta); });
  if (!catalog->redo_log) store_->forget_pending_log();
  adopt(std::move(nexts), std::move(catalog));
}

void Writer::learn(const std::shared_ptr<const Catalog>& catalog, Delta& delta) const {
  if (catalog->devices) state_.devices_.mark_volatile(volatile_devices(*catalog->devices));
  store_->revisions().learn(catalog, delta.retired);
  state_.retired_.add(std::move(delta.retired));
  for (const auto& [name, object] : delta.objects) {
    const auto old = state_.seen_.catalog->object(name);
    state_.shared_blocks_.remove(old.get());
    const ArrayRecord* const slab = old ? old->slab() : nullptr;
    if (slab != nullptr && !catalog->slabs().contains(slab->id))
      store_->open_slabs().remove(slab->id);
  }
  for (const auto& [name, object] : delta.objects) state_.shared_blocks_.add(object.get());
  state_.saver_.learn(catalog->snapshots, delta.snapshots);
  state_.has_left_stamp_ = true;
}

void Writer::adopt(Nexts nexts, std::shared_ptr<const Catalog> catalog) const {
  const std::scoped_lock guard(state_.mutex_);
  for (DeviceWriter::Next& next : nexts) {
    state_.seen_.sizes[next.device->number()] = DeviceSizes::of(next.superblock);
    next.device->adopt(std::move(next));
  }
  state_.seen_.generation = catalog->generation;
  state_.seen_.catalog.swap(catalog);
}

// A device without room for the catalog goes on with a log that only leads to the others. It tries
// again when that costs little.
Writer::Nexts Writer::try_to_write_logs(const Catalog& last, const Delta& delta,
                                        DeviceMask anew) const {
  using Log = DeviceWriter::Log;
  LogEntries entries(last, delta, state_.retired_);
  const DeviceTable* const table = delta.catalog.devices.get();
  const DeviceMask members = table != nullptr ? members_of(*table) : DeviceMask::of(0);
  const bool tries_all =
      !state_.has_left_stamp_ || (last.devices && members != members_of(*last.devices));
  Nexts nexts;
  DeviceMask without;
  std::exception_ptr full;
  for (auto& [number, device] : state_.writers_) {
    if (table != nullptr && !table->contains(number)) continue;
    try {
      if (device.superblock().lacks_objects == 0 || tries_all || anew.has(number) ||
          entries.has_whole()) {
        nexts.push_back(
            device.write_log(entries, anew.has(number) ? Log::begins_anew : Log::goes_on));
        continue;
      }
    } catch (const Error& error) {
      if (error.code() != Errc::no_space) throw;
      full = std::current_exception();
    }
    without |= DeviceMask::of(number);
  }
  if (full && !(members - without)) std::rethrow_exception(full);
  for (const unsigned number : without)
    nexts.push_back(on(number).write_log(entries, Log::lacks_objects));
  return nexts;
}

Writer::Nexts Writer::write_logs(const Catalog& last, Delta& delta, DeviceMask anew) const {
  try {
    return try_to_write_logs(last, delta, anew);
  } catch (const Error& error) {
    if (error.code() != Errc::no_space) throw;
  }
  // Stamps must not keep a full namespace from being emptied. Without them a sync only reads more.
  Catalog& next = delta.catalog;
  const std::uint64_t parent = next.stamp_of(last.generation);
  next.stamps = {};
  if (next.devices) next.add_stamp(last.generation, parent);
  next.add_stamp(next.generation, draw_id());
  return try_to_write_logs(last, delta, DeviceMask::all());
}

void Writer::write_superblock(unsigned device, std::size_t copy, const Page& page) const {
  store_->or_fail_for_good(
      [&] { state_.devices_.own(device).write(kSuperblockOffsets[copy], page); });
}

void Writer::write_superblocks(Nexts& nexts, DeviceMask devices, IsLast is_last) const {
  for (std::size_t copy = 0; copy < 2; ++copy) {
    DeviceMask written;
    for (auto& [device, superblock, space] : nexts) {
      if (!devices.has(device->number())) continue;
      if (copy == 1 && is_last == IsLast::yes && superblock.has_devices()) superblock.is_on_all = 1;
      write_superblock(device->number(), copy, encode_superblock(superblock));
      written |= DeviceMask::of(device->number());
    }
    store_->sync(written);
  }
}

void Writer::drop_unneeded_blocks() const {
  if (!state_.saver_.find_unneeded(state_.seen_.catalog->snapshots).empty()) commit({});
}

void Writer::commit_if_there_is_room() const {
  try {
    commit({});
  } catch (const Error& error) {
    if (error.code() != Errc::no_space || store_->has_failed()) throw;
  }
}

void Writer::upgrade() const {
  if (on(state_.devices_.home()).superblock().version < kFormatVersion) commit_if_there_is_room();
}

void Writer::heal(unsigned device, const StoredState& stored) const {
  Medium& medium = state_.devices_.own(device);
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
  store_->sync(DeviceMask::of(device));
  // A killed writer or a failed sync can leave a superblock that reads as written but is not
  // durable, so both are written again before the space of an older commit is reused. The one in
  // doubt goes first, while the other still stands.
  const Page& newest = stored.superblock_pages[stored.newest_copy];
  const Page& other = stored.superblock_pages[1 - stored.newest_copy];
  const bool first_is_durable = stored.superblock.is_on_all != 0 && stored.newest_copy == 0;
  const bool newest_is_in_doubt =
      other != newest && stored.superblocks_are_sound && !first_is_durable;
  const std::size_t first = newest_is_in_doubt ? stored.newest_copy : 1 - stored.newest_copy;
  for (const std::size_t copy : {first, 1 - first}) {
    medium.reserve({kSuperblockOffsets[copy], kBlockBytes});
    write_superblock(device, copy, newest);
    store_->sync(DeviceMask::of(device));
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
    heal_what_reads_found(store_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next writer trims again
  }
  store_.commit_state().transaction_open_ = false;
}

}  // namespace pmgpu::detail
