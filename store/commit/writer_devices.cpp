// The part of a commit that keeps several devices in step.

#include "base/error.hpp"
#include "store/format/formatting.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

DeviceTable Writer::brought_up_to_date(DeviceTable table, const Catalog& last) const {
  const DeviceSet& devices = state_.devices_;
  const bool last_is_on_all = std::ranges::any_of(state_.writers_, [&](const auto& entry) {
    return entry.second.superblock().is_on_all != 0 &&
           entry.second.superblock().generation == last.generation;
  });
  for (auto& [number, record] : table) {
    if (devices.present().has(number)) {
      record.path = devices.status(number).path;
      record.kind = devices.own(number).kind();
      record.size = on(number).next_size();
      record.max_size = on(number).max_size();
      record.left.reset();
      record.has_got_left = false;
      continue;
    }
    if (!record.left) {
      record.left = {last.generation, last.stamp_of(last.generation)};
      record.has_got_left = last_is_on_all;
    }
    // It stays the original's.
    if (devices.finder().is_copy() && !state_.has_left_stamp_) record.id = draw_id();
  }
  return table;
}

void Writer::catch_up(unsigned device) const {
  const Delta same{*state_.seen_.catalog};
  LogEntries entries(same.catalog, same, state_.retired_);
  Nexts nexts;
  try {
    nexts.push_back(on(device).write_log(entries, DeviceWriter::Log::begins_anew));
  } catch (const Error& error) {
    if (error.code() != Errc::no_space) throw;
    nexts.push_back(on(device).write_log(entries, DeviceWriter::Log::lacks_objects));
  }
  store_->sync(DeviceMask::of(device));
  write_superblocks(nexts, DeviceMask::of(device), IsLast::no);
  adopt(std::move(nexts), state_.seen_.catalog);
}

// No device may fall two commits behind, which is how an old image of it is told.
void Writer::heal_all(const StoredState& newest) const {
  const unsigned source = newest.superblock.device;
  heal(source, newest);
  for (const unsigned device : state_.devices_.present() - DeviceMask::of(source)) {
    try {
      StoredState own = read_stored_state(state_.devices_.own(device), {.decodes = false});
      const bool is_level = own.superblock.commit() == newest.superblock.commit();
      const DeviceRecord& record = state_.seen_.catalog->devices->at(device);
      // It must not fall back from a commit that the others know it to have.
      if ((is_level && newest.superblock.is_on_all != 0) || record.has_got_left)
        own.superblock.is_on_all = 1;
      heal(device, own);
      if (is_level) continue;
    } catch (const CatalogIsLost&) {  // NOLINT(bugprone-empty-catch): it gets a new one
    }
    catch_up(device);
  }
}

void Writer::record_absences() const {
  const auto table = state_.seen_.catalog->devices;
  if (table && members_of(*table) - state_.devices_.present()) commit_if_there_is_room();
}

void Writer::commit_with_new_device(CatalogEdit edit, unsigned device, FoundDevice found) const {
  DeviceSet& devices = state_.devices_;
  const Superblock last = found.superblock;
  DeviceStatus status = found.status;
  // NOLINTNEXTLINE(*-optional-access): an edit that adds a device lists all
  devices.add(device, std::move(found), edit.devices.value().at(device).is_volatile);
  try {
    DeviceWriter& writer =
        state_.writers_.try_emplace(device, devices, device, last, state_.retired_).first->second;
    // An old log stays whole until a superblock leads to the new one.
    if (last.generation > 0) static_cast<void>(writer.claim_log());
    commit(std::move(edit), {.new_logs = DeviceMask::of(device), .first = DeviceMask::of(device)});
  } catch (...) {
    state_.writers_.erase(device);
    devices.leave_out(device, {status.path, DeviceState::missing, "could not be attached"});
    devices.own(device).locks().unlock({});
    throw;
  }
  store_->shutdowns().watch(devices.own(device), Mode::write);
}

void Writer::commit_without_device(CatalogEdit edit, unsigned device) const {
  DeviceSet& devices = state_.devices_;
  commit(std::move(edit));
  if (state_.writers_.erase(device) == 0) return;
  store_->shutdowns().forget(devices.own(device));
  if (devices.home() == device)
    devices.set_home(devices.fastest(devices.durable() - DeviceMask::of(device)));
  devices.leave_out(device,
                    {devices.status(device).path, DeviceState::missing, "has been detached"});
}

}  // namespace pmgpu::detail
