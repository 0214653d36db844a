#pragma once

#include <cstdlib>
#include <filesystem>

namespace pmgpu::detail {

/// Where this user keeps what readers note of namespaces; empty if there is no such place.
inline std::filesystem::path state_folder() {
  const char* const state = std::getenv("XDG_STATE_HOME");
  const char* const home = std::getenv("HOME");
  std::filesystem::path folder = state != nullptr ? state : "";
  if (!folder.is_absolute() && home != nullptr)
    folder = std::filesystem::path(home) / ".local/state";
  return folder.is_absolute() ? folder / "pmgpu" : std::filesystem::path();
}

}  // namespace pmgpu::detail
