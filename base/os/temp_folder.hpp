#pragma once

#include <filesystem>

namespace pmgpu::detail {

/// Where data goes that is too much for memory: `named` if it is given, or else beside the
/// namespace at `ns`, which need not exist yet, or else the system's temporary folder. Only a named
/// folder is taken although it is memory itself, as /dev and any tmpfs are.
std::filesystem::path temp_folder(const std::filesystem::path& named,
                                  const std::filesystem::path& ns = {});

}  // namespace pmgpu::detail
