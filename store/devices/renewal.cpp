#include "store/devices/renewal.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/devices/evacuation.hpp"
#include "store/devices/placer.hpp"
#include "store/format/formatting.hpp"
#include "store/sharing/locking.hpp"

namespace pmgpu::detail {
namespace {

/// A file for a device, which is removed again unless it is kept.
class NewFile {
 public:
  /// It does nothing if there is something at `path`.
  NewFile(const std::filesystem::path& path, const Store& store) {
    refuse_missing_device(path);
    std::error_code ignored;
    if (exists(symlink_status(path, ignored))) return;
    File::open(path, O_RDWR | O_CREAT | O_EXCL);
    path_ = path;
    limit_permissions(path, store.devices().status(store.devices().home()).path);
  }
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  ~NewFile() {
    if (!path_.empty()) unlink(path_.c_str());
  }

  void keep() { path_.clear(); }

 private:
  std::filesystem::path path_;
};

/// Empty unless it is one of this namespace.
std::optional<Superblock> own_superblock_on(Medium& medium, const Store& store) {
  try {
    require_not_reused(medium);
    const Superblock superblock = read_superblock(medium);
    if (superblock.uuid == store.uuid() && superblock.has_devices()) return superblock;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): formatting says what it holds
  }
  return std::nullopt;
}

/// Whether it has no commit but that of an attach which was cut short, and so no data. An attach to
/// a copy of the namespace, or to its original, does not count.
bool has_only_joined(Medium& medium, const Superblock& superblock, const DeviceSet& devices) {
  const auto table = read_stored_state(medium).catalog.devices;
  const auto home = table->find(devices.home());
  return table->at(superblock.device).joined == superblock.generation && home != table->end() &&
         is_same_place(home->second.path, devices.status(devices.home()).path);
}

/// Locks it, and formats it unless it has `former`'s older state.
FoundDevice claim_device(const Store& store, const std::filesystem::path& path,
                         const AttachOptions& options, const DeviceRecord* former) {
  FoundDevice found{{.path = path_to_record(path)},
                    store.devices().finder().search().open(path, Mode::write)};
  Medium& medium = *found.medium;
  lock_out_everyone(medium);
  const auto own = own_superblock_on(medium, store);
  const bool is_former = own && former != nullptr && own->device_id == former->id &&
                         !store.devices().finder().is_copy();
  if (is_former && own->max_size == options.size && medium.size() >= own->size) {
    found.superblock = *own;
  } else {
    const bool force =
        options.force || is_former || (own && has_only_joined(medium, *own, store.devices()));
    const std::uint64_t size = options.size == 0 ? 0 : choose_size(medium, options.size);
    found.superblock = prepare_for_format(medium, {.size = size, .force = force, .max_size = size});
    found.superblock.uuid = store.uuid();
  }
  if (medium.resizable()) sync_folder_of(path);
  medium.locks().unlock(kReaderLock);
  return found;
}

unsigned unused_number(const Store& store) {
  if (const DeviceMask unused = DeviceMask::all() - store.devices().known()) return unused.first();
  const DeviceTable& table = *store.catalog()->devices;
  if (table.size() < kMostDevices) {
    fail(Errc::busy, "{} has changed its devices too often; close it, and open it anew",
         quote(store.name()));
  }
  fail(Errc::invalid_argument, "{} has {} devices, which are the most", quote(store.name()),
       kMostDevices);
}

void add_outcome(const PlaceReport& report, Upkeep& upkeep) {
  if (report.bytes_moved > 0) {
    upkeep.repaired.push_back(
        fmt::format("{} of copies that objects lacked were made, such as of {}",
                    format_size(report.bytes_moved), quote(report.placed.front())));
  }
  for (const auto& [name, code, reason] : report.skipped) {
    upkeep.problems.push_back(
        fmt::format("{} lacks a copy that it should have: {}", quote(name), reason));
  }
}

/// Notes a failure of `work`, unless that is the store's for good.
void attempt(const Store& store, Upkeep& upkeep, const std::string& what,
             const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    store.require_sound();
    upkeep.problems.push_back(fmt::format("cannot {}: {}", what, error.what()));
  }
}

void renew_each(const Writer& writer, DeviceMask devices, Upkeep& upkeep) {
  for (const unsigned device : devices) {
    const DeviceStatus status = writer.store()->devices().status(device);
    attempt(*writer.store(), upkeep, "renew the device " + quote(status.path), [&] {
      renew_device(writer, device);
      upkeep.repaired.push_back(fmt::format("the device {} was {}, and has been renewed",
                                            quote(status.path), to_string(status.state)));
    });
  }
}

}  // namespace

unsigned add_device(const Writer& writer, const std::filesystem::path& path,
                    const AttachOptions& options, std::optional<unsigned> former) {
  Store& store = *writer.store();
  const unsigned number = unused_number(store);
  CatalogEdit edit{.only_places = true};
  if (former) edit = evacuate(writer, {.device = *former, .successor = number}).edit;
  const auto catalog = store.catalog();
  DeviceTable& table = edit.devices.emplace(catalog->devices ? *catalog->devices
                                                             : DeviceTable{{0, {.id = draw_id()}}});

  NewFile file(path, store);
  FoundDevice found = claim_device(store, path, options, former ? &table.at(*former) : nullptr);
  found.status.joined = catalog->generation + 1;
  // A crash must leave a renewed device to be told as stale.
  table[number] = {.id = found.superblock.device_id != 0 ? found.superblock.device_id : draw_id(),
                   .is_volatile = is_volatile(*found.medium),
                   .joined = found.status.joined};
  if (former) table.erase(*former);
  try {
    writer.commit_with_new_device(std::move(edit), number, std::move(found));
  } catch (...) {
    if (store.has_failed()) file.keep();  // the commit may have happened
    throw;
  }
  file.keep();
  return number;
}

unsigned renew_device(const Writer& writer, unsigned device) {
  const DeviceRecord record = writer.store()->catalog()->devices->at(device);
  const std::string path = writer.store()->devices().status(device).path;
  struct stat status{};
  // Anybody may leave a file in /dev/shm.
  if (record.is_volatile && stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
      status.st_size == 0 && status.st_uid != geteuid()) {
    fail(Errc::already_exists, "{} is another user's file", quote(path));
  }
  NewFile file(path, *writer.store());
  if (record.is_volatile &&
      !is_volatile(*writer.store()->devices().finder().search().open(path, Mode::read))) {
    fail(Errc::invalid_argument, "{} is no longer in memory; mount that again, or detach it",
         quote(path));
  }
  file.keep();
  return add_device(writer, path, {.size = record.max_size}, device);
}

Upkeep renew_volatile_devices(const Writer& writer) {
  const auto table = writer.store()->catalog()->devices;
  Upkeep upkeep;
  if (table)
    renew_each(writer, volatile_devices(*table) - writer.store()->devices().present(), upkeep);
  return upkeep;
}

Upkeep take_devices_back(const Writer& writer) {
  const Store& store = *writer.store();
  const DeviceSet& devices = store.devices();
  const auto table = store.catalog()->devices;
  Upkeep upkeep;
  if (!table || devices.finder().is_copy()) return upkeep;
  DeviceMask stale;
  bool has_news = false;
  for (const auto& [number, record] : *table) {
    const DeviceStatus status = devices.status(number);
    if (status.state == DeviceState::stale && !record.is_volatile) stale |= DeviceMask::of(number);
    if (status.state == DeviceState::present && (record.left || record.path != status.path))
      has_news = true;
  }
  if (has_news) attempt(store, upkeep, "record where the devices are", [&] { writer.commit({}); });
  renew_each(writer, stale, upkeep);
  PlaceReport report;
  attempt(store, upkeep, "make the copies that objects lack",
          [&] { fill_copies(writer, devices.durable(), {}, report); });
  add_outcome(report, upkeep);
  return upkeep;
}

Upkeep restore_all_copies(const Writer& writer, const Progress& progress) {
  Upkeep upkeep = renew_volatile_devices(writer);
  PlaceReport report;
  attempt(*writer.store(), upkeep, "make the copies that objects lack",
          [&] { fill_copies(writer, DeviceMask::all(), progress, report); });
  add_outcome(report, upkeep);
  return upkeep;
}

}  // namespace pmgpu::detail
