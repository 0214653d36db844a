#pragma once

// The decisions behind creating and destroying a device, which need no hardware.

#include <string>

#include "pmem/devices.hpp"

namespace pmgpu::detail {

struct DevicePlan {
  RegionInfo region;
  std::uint64_t size = 0;
};

/// Throws with the reason, and the nearest valid sizes, if no region can serve.
DevicePlan plan_device(const Inventory& inventory, const DeviceRequest& request);

/// By any of its names, or a path that leads to its node.
DeviceInfo find_device(const Inventory& inventory, const std::string& name);
/// The same, but it throws unless the device's region can be changed.
DeviceInfo plan_destruction(const Inventory& inventory, const std::string& name);

}  // namespace pmgpu::detail
