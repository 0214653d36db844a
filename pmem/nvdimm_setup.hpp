#pragma once

// The steps that change an NVDIMM region. The caller holds a DeviceChange.

#include <string>

#include "pmem/device_plan.hpp"

namespace pmgpu::detail {

/// Gives the modules of a region without labels empty ones. `force` overwrites those of a module
/// that has some.
void write_empty_labels(const std::string& region, bool force);

/// The name of the kernel's empty device in the region, or of its only one if it has no labels.
std::string idle_device_in(const std::string& region);

/// A failure may leave it half made, for dissolve_device.
void configure_device(const std::string& name, const DevicePlan& plan, DeviceMode mode);

void enable_device(const std::string& name);
/// It does not ask whether the device is in use.
void disable_device(const std::string& name);

/// Zeroes a disabled device's ends, where the record of its mode lies, and gives its space back to
/// the region. One that has no labels becomes raw again.
void dissolve_device(const std::string& name, const Warn& warn);

}  // namespace pmgpu::detail
