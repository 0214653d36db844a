#pragma once

#include <vector>

#include "store/devices/device_set.hpp"

namespace pmgpu::detail {

/// Copies runs of whole blocks of one device, end to end, to `target` and on. Nothing is verified.
void copy_blocks(const DeviceSet& devices, const std::vector<Extent>& runs, std::uint64_t target);

}  // namespace pmgpu::detail
