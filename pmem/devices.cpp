#include "pmem/devices.hpp"

#include "base/error.hpp"
#include "pmem/device_guards.hpp"
#include "pmem/device_plan.hpp"
#include "pmem/ndctl_bus.hpp"
#include "pmem/nvdimm_setup.hpp"

namespace pmgpu::detail {
namespace {

DeviceInfo look_up(const std::string& name) { return find_device(list_devices(), name); }

/// Runs `make`, and `undo` if it fails.
void all_or_nothing(const std::string& name, const std::function<void()>& make,
                    const std::function<void()>& undo) {
  try {
    make();
  } catch (const Error& cause) {
    try {
      undo();
    } catch (const Error& error) {
      fail(cause.code(), "{}; and {} is left half made: {}", cause.what(), name, error.what());
    }
    throw;
  }
}

/// A region without labels shows all its bytes as one device, which may be somebody's.
void take_over_region(const RegionInfo& region, const DeviceRequest& request) {
  const std::string name = idle_device_in(region.dev);
  if (!look_up(name).enabled) enable_device(name);
  plan_device(list_devices(), request);  // enabling may have found a mode on it
  const DeviceInfo raw = look_up(name);
  const DeviceClaim claim(raw);
  if (const EdgeMarks marks = claim.marks(); !marks.blank && !request.force) {
    fail(Errc::already_exists, "{} has no labels, and as {} it holds {}; --force would destroy it",
         region.dev, raw.node(), marks.in_words());
  }
  request.init_labels ? write_empty_labels(region.dev, request.force) : disable_device(name);
}

std::string create_on_nvdimms(const DevicePlan& plan, DeviceRequest request, const Warn& warn) {
  request.region = plan.region.dev;
  if (!plan.region.has_labels) take_over_region(plan.region, request);
  if (!plan.region.has_labels && !request.init_labels) {
    warn(plan.region.dev + " has no labels, so the device takes all of it");
  }
  std::string name = idle_device_in(plan.region.dev);
  all_or_nothing(
      name, [&] { configure_device(name, plan, request.mode); },
      [&] {
        disable_device(name);
        dissolve_device(name, [](const std::string&) {});
      });
  return name;
}

void dissolve_volatile(daxctl_dev* device) {
  const std::string name = daxctl_dev_get_devname(device);
  check_ndctl(daxctl_dev_disable(device), "disable", name);
  check_ndctl(daxctl_dev_set_size(device, 0), "free the space of", name);
  // The kernel keeps a region's first device, empty.
  if (daxctl_dev_get_id(device) == 0) return;
  check_ndctl(daxctl_region_destroy_dev(daxctl_dev_get_region(device), device), "remove", name);
}

std::string create_volatile(const DevicePlan& plan) {
  const auto find_empty = [&](const NdctlBus& bus) -> daxctl_dev* {
    for (daxctl_dev* const device : devices_of(bus.volatile_region(plan.region.dev))) {
      if (daxctl_dev_get_size(device) == 0) return device;
    }
    return nullptr;
  };
  if (const NdctlBus bus; find_empty(bus) == nullptr) {
    check_ndctl(daxctl_region_create_dev(bus.volatile_region(plan.region.dev)), "make a device in",
                plan.region.dev);
  }
  const NdctlBus bus;
  daxctl_dev* const device = find_empty(bus);
  if (device == nullptr) fail(Errc::io, "{} offers no new device", plan.region.dev);
  std::string name = daxctl_dev_get_devname(device);
  all_or_nothing(
      name,
      [&] {
        check_ndctl(daxctl_dev_set_size(device, plan.size), "set the size of", name);
        check_ndctl(daxctl_dev_enable_devdax(device), "enable", name);
      },
      [&] { dissolve_volatile(device); });
  return name;
}

}  // namespace

DeviceInfo create_device(const DeviceRequest& request, const Warn& warn) {
  plan_device(list_devices(), request);  // anyone may learn that a request is wrong
  const DeviceChange change;
  const DevicePlan plan = plan_device(list_devices(), request);
  DeviceInfo device =
      look_up(plan.region.locality.persistent ? create_on_nvdimms(plan, request, warn)
                                              : create_volatile(plan));
  try {
    DeviceClaim(device).blank_edges();
  } catch (const Error& error) {
    warn(fmt::format("the new device may show what its space held before: {}", error.what()));
  }
  return device;
}

DeviceInfo destroy_device(const std::string& name, const Warn& warn) {
  plan_destruction(list_devices(), name);
  const DeviceChange change;
  DeviceInfo device = plan_destruction(list_devices(), name);
  std::optional<DeviceClaim> claim;
  if (device.enabled) claim.emplace(device);
  if (device.locality.persistent) {
    disable_device(device.dev);
    claim.reset();
    dissolve_device(device.dev, warn);
    return device;
  }
  const NdctlBus bus;
  for (daxctl_dev* const each : devices_of(bus.volatile_region(device.region))) {
    if (daxctl_dev_get_devname(each) == device.dev) dissolve_volatile(each);
  }
  return device;
}

}  // namespace pmgpu::detail
