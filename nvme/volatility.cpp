#include "nvme/volatility.hpp"

#include <algorithm>

#include "base/os/sysfs.hpp"

namespace pmgpu::detail {

bool is_volatile_disk(const Mount& mount, const std::filesystem::path& block_folder) {
  // Such an overlay skips every sync.
  if (mount.type == "overlay") return mount.has("volatile") || mount.has("fsync=volatile");
  const auto disks = disks_under(block_folder);
  return !disks.empty() && std::all_of(disks.begin(), disks.end(), [](const auto& disk) {
    const std::string name = disk.filename();
    return name.starts_with("ram") || name.starts_with("zram");
  });
}

}  // namespace pmgpu::detail
