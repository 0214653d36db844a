#pragma once

// Only locks keep a second writer out, and some places keep them to one host.

#include <filesystem>
#include <optional>
#include <string>

#include "base/os/mounts.hpp"

namespace pmgpu::detail {

/// Set to 1, it is the user's word that nobody beyond the locks' reach opens the namespaces.
inline constexpr const char* kSingleHostVariable = "PMGPU_SINGLE_HOST";
bool is_single_host();

/// Why others may reach a file or a device and not see its locks.
struct LocalLocks {
  /// Like "is on nfs mounted with nolock, so its locks do not reach other hosts".
  std::string cause;
  /// It ends with the way out for a single host.
  std::string remedy;
};

/// Of the files on `mount`. `root` holds /proc.
std::optional<LocalLocks> local_locks_of_files(const Mount& mount,
                                               const std::filesystem::path& root = "/");
/// Of a device whose node lies on `mount`.
std::optional<LocalLocks> local_locks_of_device(const Mount& mount,
                                                const std::filesystem::path& sysfs_folder);

/// For a writer. `place` is the file or device `name`, or the folder in which it is to be made.
/// Throws Errc::read_only.
void require_shared_locks(const File& place, const std::string& name);

}  // namespace pmgpu::detail
