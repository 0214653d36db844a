#include "store/devices/placing.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/commit/changes.hpp"
#include "store/devices/membership.hpp"
#include "store/devices/most_read.hpp"
#include "store/devices/placer.hpp"
#include "store/devices/renewal.hpp"
#include "store/logs/log_change.hpp"

namespace pmgpu::detail {
namespace {

/// It renews those that are volatile and gone.
DeviceMask devices_named(const Writer& writer, const std::vector<std::filesystem::path>& paths) {
  const Store& store = *writer.store();
  const DeviceSet& devices = store.devices();
  DeviceMask named;
  for (const auto& path : paths) named |= DeviceMask::of(find_device(store, path));
  if (!(named - devices.volatiles())) {
    fail(Errc::invalid_argument,
         "{} is volatile, and a reboot would take the only copy; name a durable device too, such "
         "as {}",
         quote(paths.front().string()), quote(devices.status(devices.home()).path));
  }
  if (const DeviceMask lost = named - devices.volatiles() - devices.present())
    throw Error(Errc::device_missing, devices.explain_need("that", DeviceMask::of(lost.first())));
  for (const unsigned device : named - devices.present())
    named = (named - DeviceMask::of(device)) | DeviceMask::of(renew_device(writer, device));
  return named;
}

void place_on(const Writer& writer, const std::set<std::string>& names, const PlaceOptions& options,
              PlaceReport& report) {
  const DeviceChoice choice{devices_named(writer, options.on)};
  if (!writer.store()->catalog()->devices) return;
  CopyWish wish = CopyWish::of(choice, writer.store()->devices());
  wish.strict = choice.named;
  Placer placer(writer, options.progress, report);
  for (const std::string& name : names) placer.plan(name, choice, wish);
  placer.commit();
  if (report.skipped.empty()) return;
  const Skipped& first = report.skipped.front();
  fail(first.code, "{} stays where it is: {}", quote(first.name), first.reason);
}

}  // namespace

PlaceReport place_objects(Store& store, const PlaceOptions& options) {
  if (options.automatic && !(options.on.empty() && options.names.empty()))
    fail(Errc::invalid_argument, "automatic placing chooses the objects and the device; name none");
  if (!options.on.empty() && options.names.empty()) {
    fail(Errc::invalid_argument, "name the objects to place on {}",
         quote(options.on.front().string()));
  }
  const Writer writer(store);
  const std::set<std::string> names(options.names.begin(), options.names.end());
  for (const std::string& name : names) find_object(store.name(), *store.catalog(), name);
  settle_logs(writer);

  PlaceReport report;
  if (!options.on.empty()) {
    place_on(writer, names, options, report);
    return report;
  }
  report.warnings = renew_volatile_devices(writer).problems;
  if (names.empty()) {
    fill_copies(writer, DeviceMask::all(), options.progress, report);
  } else {
    Placer placer(writer, options.progress, report);
    for (const std::string& name : names) placer.fill(name, DeviceMask::all());
    placer.commit();
  }
  if (options.automatic) copy_most_read(writer, options.progress, report);
  return report;
}

}  // namespace pmgpu::detail
