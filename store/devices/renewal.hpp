#pragma once

// How a device joins a namespace, and how one that has lost its contents joins it anew.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <pmgpu/devices.hpp>

#include "store/store.hpp"

namespace pmgpu::detail {

/// In words.
struct Upkeep {
  std::vector<std::string> repaired;
  std::vector<std::string> problems;
};

/// Formats `path` and commits it as a new device. It takes over the copies that the device `former`
/// should have had, which is not present and then is no more. Returns its number.
unsigned add_device(const Writer& writer, const std::filesystem::path& path,
                    const AttachOptions& options, std::optional<unsigned> former);

/// That for a device which is stale or volatile, in its own place. It overwrites nothing but the
/// device's own older state.
unsigned renew_device(const Writer& writer, unsigned device);
/// For all volatile ones that are not present.
Upkeep renew_volatile_devices(const Writer& writer);

/// For a writer that opens: commits that devices have moved or are back, renews durable ones that
/// are stale, and makes the durable copies that objects lack.
Upkeep take_devices_back(const Writer& writer);
/// Makes all copies that objects lack, also on volatile devices that are gone.
Upkeep restore_all_copies(const Writer& writer, const Progress& progress);

}  // namespace pmgpu::detail
