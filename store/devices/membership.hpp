#pragma once

#include <filesystem>

#include <pmgpu/devices.hpp>

#include "store/store.hpp"

namespace pmgpu::detail {

/// The number of the device that has this path or id. Throws Errc::not_found.
unsigned find_device(const Store& store, const std::filesystem::path& path);

// As in Namespace.
PlaceReport attach_device(Store& store, const std::filesystem::path& path,
                          const AttachOptions& options);
PlaceReport detach_device(Store& store, const std::filesystem::path& path,
                          const Progress& progress);

/// Where it has a durable device, it marks those in memory as volatile, and first gives all that
/// they hold a durable copy. Returns the bytes of that.
std::uint64_t demote_volatile_devices(const Writer& writer, const Progress& progress);

}  // namespace pmgpu::detail
