#pragma once

#include <filesystem>

namespace pmgpu::detail {

/// With all its devices that are present. One that does not open goes alone.
void destroy_store(const std::filesystem::path& path);

}  // namespace pmgpu::detail
