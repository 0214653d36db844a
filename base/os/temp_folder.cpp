#include "base/os/temp_folder.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/os/file.hpp"

namespace pmgpu::detail {
namespace {

bool is_folder_in_memory(const std::filesystem::path& folder) {
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 &&
         (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC ||
          system.f_type == HUGETLBFS_MAGIC);
}

bool can_spill_into(const std::filesystem::path& folder) {
  return access(folder.c_str(), W_OK | X_OK) == 0 && !is_folder_in_memory(folder);
}

}  // namespace

std::filesystem::path temp_folder(const std::filesystem::path& named,
                                  const std::filesystem::path& ns) {
  if (!named.empty()) return named;
  // A device's node says nothing of the room in its folder, and a link nothing of the file's.
  if (std::error_code ignored; !ns.empty() && !is_other(ns, ignored)) {
    std::filesystem::path beside = folder_of(weakly_canonical(ns, ignored));
    if (can_spill_into(beside)) return beside;
  }
  const std::filesystem::path system = system_temp_folder();
  return is_folder_in_memory(system) && can_spill_into("/var/tmp") ? "/var/tmp" : system;
}

}  // namespace pmgpu::detail
