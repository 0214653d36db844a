#include "store/devices/device_check.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/devices/membership.hpp"
#include "store/devices/placer.hpp"
#include "store/devices/renewal.hpp"

namespace pmgpu::detail {
namespace {

/// Empty if that has worked, and otherwise why not.
std::string replace_copies(const Writer& writer, const ArrayKey& key, DeviceMask unsound) {
  const Store& store = *writer.store();
  const auto catalog = store.catalog();
  const ArrayRecord& array = catalog->at(key);
  CopyWish wish = CopyWish::like(array, catalog->object(key.object)->devices, store.devices());
  wish.durable |= array.devices() - store.devices().volatiles() - store.devices().present();
  wish.unsound = unsound;
  PlaceReport report;
  const Progress unseen;
  try {
    Placer placer(writer, unseen, report);
    placer.plan(key, wish);
    placer.commit();
  } catch (const Error& error) {
    store.require_sound();
    return error.what();
  }
  return report.skipped.empty() ? "" : report.skipped.front().reason;
}

}  // namespace

void check_devices(const Store& store, CheckReport& report) {
  const auto table = store.catalog()->devices;
  if (!table) return;
  for (const auto& [number, record] : *table) {
    if (!record.is_volatile && !store.devices().present().has(number))
      report.problems.push_back(store.describe_fault(number));
  }
}

void repair_devices(const Writer& writer, const Progress& progress, CheckReport& report) {
  if (!writer.store()->catalog()->devices) return;
  try {
    if (const std::uint64_t bytes = demote_volatile_devices(writer, progress); bytes > 0) {
      report.repaired.push_back(
          fmt::format("{} that only memory held have a durable copy now", format_size(bytes)));
    }
  } catch (const Error& error) {
    writer.store()->require_sound();
    report.problems.push_back(
        fmt::format("a device in memory holds the only copy of some data: {}", error.what()));
  }
  const Upkeep done = restore_all_copies(writer, progress);
  report.repaired.insert(report.repaired.end(), done.repaired.begin(), done.repaired.end());
  report.problems.insert(report.problems.end(), done.problems.begin(), done.problems.end());
}

bool check_presence(const Store& store, const std::string& name, const ObjectRecord& object,
                    CheckReport& report) {
  const DeviceSet& devices = store.devices();
  const int wanted = store.snapshot() ? 0 : (object.devices.named & devices.durable()).count();
  int fewest = wanted;
  for (const auto& [member, array] : object.arrays) {
    if (!array.devices()) continue;
    fewest = std::min(fewest, (array.devices() & devices.durable()).count());
    if (array.devices() & devices.present()) continue;
    report.problems.push_back(
        devices.explain_need(quote(name), array.devices() - devices.volatiles()));
    report.unavailable.push_back(name);
    return false;
  }
  if (fewest < wanted) {
    report.problems.push_back(
        fmt::format("{} has {} of its {} durable copies; `pmgpu place` makes the rest", quote(name),
                    fewest, wanted));
  }
  return true;
}

void CopyCheck::check_each(const StoredArray& array,
                           const std::function<void(const StoredArray&)>& check) {
  const DeviceSet& devices = array.store()->devices();
  const DeviceMask left = (array.record().devices() & devices.present()) - unsound_;
  if (devices.known().count() == 1 || !left) return check(array);
  for (const unsigned device : left) {
    try {
      StoredArray copy = array.only_on(device);
      copy.stop_counting_reads();
      check(copy);
    } catch (const Error& error) {
      // No snapshot keeps a volatile copy from changing.
      if (error.code() == Errc::changed && devices.volatiles().has(device)) continue;
      if (!is_damage(error.code()) || !(left - unsound_ - DeviceMask::of(device))) throw;
      unsound_ |= DeviceMask::of(device);
    }
  }
}

std::vector<std::string> CopyCheck::faults(const Store& store, const std::string& name) const {
  std::vector<std::string> all;
  for (const std::string& path : store.paths_of(unsound_)) {
    all.push_back(fmt::format("the copy of array {} on {} is damaged, and another is whole",
                              quote(name), quote(path)));
  }
  return all;
}

void CopyCheck::conclude(const Store& store, const ArrayKey& key, const Writer* repairer,
                         CheckReport& report) const {
  if (!unsound_) return;
  const std::string refusal = repairer != nullptr ? replace_copies(*repairer, key, unsound_) : "";
  const bool is_repaired = repairer != nullptr && refusal.empty();
  for (std::string& text : faults(store, member_label(key.object, key.member))) {
    if (!refusal.empty()) text += ", but it cannot be replaced: " + refusal;
    (is_repaired ? report.repaired : report.problems).push_back(std::move(text));
  }
}

}  // namespace pmgpu::detail
