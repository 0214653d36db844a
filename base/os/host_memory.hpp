#pragma once

#include <cstdint>
#include <filesystem>

namespace pmgpu::detail {

/// What this process could still use: the machine's available memory, or less if a cgroup says so.
/// `root` is where /proc and /sys are found.
std::uint64_t available_host_memory(const std::filesystem::path& root = "/");

/// The same without cgroups.
std::uint64_t available_machine_memory(const std::filesystem::path& root);

}  // namespace pmgpu::detail
