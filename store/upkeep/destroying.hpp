#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace pmgpu::detail {

/// The other devices that go with it: those that are present, and surely of the same namespace.
std::vector<std::string> devices_destroyed_with(const std::filesystem::path& path);

void destroy_store(const std::filesystem::path& path);

}  // namespace pmgpu::detail
