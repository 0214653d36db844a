#include "store/devices/membership.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/devices/evacuation.hpp"
#include "store/devices/placer.hpp"
#include "store/devices/renewal.hpp"
#include "store/format/formatting.hpp"
#include "store/logs/log_change.hpp"

namespace pmgpu::detail {
namespace {

DeviceMask listed_devices(const Store& store) {
  const auto table = store.catalog()->devices;
  return table ? devices_where(*table, [](const DeviceRecord&) { return true; })
               : DeviceMask::of(0);
}

/// One that is present comes before one that only was in that place.
std::optional<unsigned> device_at(const Store& store, const std::filesystem::path& path) {
  const DeviceSet& devices = store.devices();
  const DeviceMask listed = listed_devices(store);
  for (const DeviceMask some : {listed & devices.present(), listed - devices.present()}) {
    for (const unsigned device : some) {
      const std::string own = devices.status(device).path;
      if (is_same_place(own, path) || own == path_to_record(path)) return device;
    }
  }
  return std::nullopt;
}

/// Those that count as durable, and are not.
DeviceMask in_memory(const DeviceSet& devices) {
  DeviceMask found;
  for (const unsigned device : devices.durable()) {
    if (is_volatile(devices.own(device))) found |= DeviceMask::of(device);
  }
  return found;
}

/// Until the result ends. A device that is not present has none.
std::shared_ptr<const void> lock_out_readers(Store& store, unsigned device) {
  if (!store.devices().present().has(device)) return nullptr;
  store.close_view_locks();
  const RangeLocks& locks = store.devices().own(device).locks();
  if (!locks.try_lock(kReaderLock, Mode::write))
    fail(Errc::busy, "it is open for reading, or has a view; close its readers first");
  return {&locks, [&locks](const void*) { locks.unlock(kReaderLock); }};
}

/// Readers may come and go while it copies. Returns the lock that keeps them out afterwards.
std::shared_ptr<const void> move_off(const Writer& writer, const Evacuation& evacuation,
                                     Evacuated& done) {
  static_cast<void>(lock_out_readers(*writer.store(), evacuation.device));
  done = evacuate(writer, evacuation);
  return lock_out_readers(*writer.store(), evacuation.device);
}

std::uint64_t detach(const Writer& writer, unsigned device, const Progress& progress) {
  Store& store = *writer.store();
  const DeviceSet& devices = store.devices();
  const DeviceMask own = DeviceMask::of(device);
  if (!(devices.durable() - own)) {
    fail(Errc::invalid_argument,
         "no other durable device is there; attach one first, or use `pmgpu destroy`");
  }
  const bool is_present = devices.present().has(device);
  Evacuated done;
  const auto alone = move_off(writer, {.device = device, .progress = progress}, done);
  if (is_present) {
    writer.commit(std::exchange(done.edit, {}));
    if (writer.holds_arrays(device)) {
      fail(Errc::busy,
           "its data has been moved off, but arrays that were looked up before still read from it; "
           "let go of them, and detach it again");
    }
  }
  const DeviceRecord record = store.catalog()->devices->at(device);
  done.edit.devices.emplace(*store.catalog()->devices).erase(device);
  const std::string path = devices.status(device).path;
  writer.commit_without_device(std::move(done.edit), device);
  if (!is_present) return done.bytes_moved;

  Medium& medium = devices.own(device);
  // Another file may have taken its name meanwhile.
  if (medium.resizable() && devices.finder().is_at(path, record)) remove_file(path);
  medium.resizable() ? medium.resize(0) : blank_device(medium);
  medium.locks().unlock(kWriterLock);
  return done.bytes_moved;
}

}  // namespace

unsigned find_device(const Store& store, const std::filesystem::path& path) {
  if (const auto device = device_at(store, path)) return *device;
  std::vector<std::string> paths;
  for (const NamespaceDevice& device : store.info().devices) paths.push_back(quote(device.path));
  if (const auto table = store.catalog()->devices) {
    for (const auto& [number, record] : *table) {
      if (id_text(record) == path) return number;
    }
  }
  fail(Errc::not_found, "{} is no device of {}, which has {}", quote(path.string()),
       quote(store.name()), fmt::join(paths, ", "));
}

std::uint64_t demote_volatile_devices(const Writer& writer, const Progress& progress) {
  Store& store = *writer.store();
  DeviceSet& devices = store.devices();
  const DeviceMask demoted = devices.known().count() > 1 ? in_memory(devices) : DeviceMask();
  if (demoted == devices.durable()) return 0;
  std::uint64_t bytes = 0;
  for (const unsigned device : demoted) {
    Evacuated done;
    const auto alone = move_off(
        writer, {.device = device, .stays = true, .barred = demoted, .progress = progress}, done);
    done.edit.devices.emplace(*store.catalog()->devices).at(device).is_volatile = true;
    writer.commit(std::move(done.edit));
    if (devices.home() == device) devices.set_home(devices.fastest(devices.durable() - demoted));
    bytes += done.bytes_moved;
  }
  return bytes;
}

PlaceReport attach_device(Store& store, const std::filesystem::path& path,
                          const AttachOptions& options) {
  const TransactionLock no_transaction(store);
  const std::scoped_lock no_drafts(store.drafting());
  const Writer writer(store);
  const DeviceSet& devices = store.devices();
  const std::optional<unsigned> former = device_at(store, path);
  if (former && devices.present().has(*former)) {
    fail(Errc::already_exists, "{} is a device of {} already", quote(path.string()),
         quote(store.name()));
  }
  if (former && devices.status(*former).state == DeviceState::diverged && !options.force) {
    fail(Errc::already_exists, "{} holds commits that {} lacks; force (--force) would destroy them",
         quote(path.string()), quote(store.name()));
  }
  settle_logs(writer);
  const bool is_all_in_memory = in_memory(devices) == devices.durable();

  PlaceReport report;
  std::optional<unsigned> added;
  try {
    if (is_all_in_memory) static_cast<void>(lock_out_readers(store, devices.home()));
    added = add_device(writer, path, options, former);
    if (is_all_in_memory && devices.volatiles().has(*added)) {
      fail(Errc::invalid_argument,
           "both are in memory, which holds only second copies; attach a durable device first");
    }
    report.bytes_moved = demote_volatile_devices(writer, options.progress);
  } catch (const Error& error) {
    if (added && !store.has_failed()) detach(writer, *added, {});
    fail(error.code(), "cannot attach {} to {}: {}", quote(path.string()), quote(store.name()),
         error.what());
  }
  if (former) fill_copies(writer, DeviceMask::of(*added), options.progress, report);
  return report;
}

PlaceReport detach_device(Store& store, const std::filesystem::path& path,
                          const Progress& progress) {
  const TransactionLock no_transaction(store);
  const std::scoped_lock no_drafts(store.drafting());
  const Writer writer(store);
  const unsigned device = find_device(store, path);
  settle_logs(writer);
  try {
    return {.bytes_moved = detach(writer, device, progress)};
  } catch (const Error& error) {
    fail(error.code(), "cannot detach {}: {}", quote(path.string()), error.what());
  }
}

}  // namespace pmgpu::detail
