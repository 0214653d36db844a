#pragma once

#include <filesystem>

#include "base/os/mounts.hpp"

namespace pmgpu::detail {

/// Whether a sync that succeeds there still leaves the data in RAM. `block_folder` is the block
/// device's in sysfs, or empty.
bool is_volatile_disk(const Mount& mount, const std::filesystem::path& block_folder);

}  // namespace pmgpu::detail
