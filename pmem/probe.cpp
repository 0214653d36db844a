#include "pmem/probe.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/os/mapping.hpp"
#include "base/os/sysfs.hpp"

namespace pmgpu::detail {
namespace {

namespace fs = std::filesystem;

bool is_fsdax(const File& file) {
  struct statx status{};
  return statx(file.descriptor(), "", AT_EMPTY_PATH, 0, &status) == 0 &&
         (status.stx_attributes & STATX_ATTR_DAX) != 0;
}

}  // namespace

std::optional<MappedTarget> probe_dax_device(const fs::path& sysfs_folder) {
  std::error_code ignored;
  const fs::path device = resolve(sysfs_folder);
  if (device.empty() || fs::read_symlink(device / "subsystem", ignored).filename() != "dax") {
    return std::nullopt;
  }

  // Before Linux 5.10 only the region states the alignment.
  auto alignment = read_integer(device / "align");
  if (!alignment) alignment = read_integer(device.parent_path() / "dax_region" / "align");
  const bool on_nvdimm_bus = std::any_of(device.begin(), device.end(), [](const fs::path& part) {
    return part.string().starts_with("ndbus");
  });
  MappedTarget target{.kind = MediumKind::devdax,
                      .alignment = alignment.value_or(2_MiB),
                      .device_size = read_integer(device / "size").value_or(0),
                      .suits_libpmem2 = on_nvdimm_bus};
  if (on_nvdimm_bus) target.health = std::make_shared<NvdimmHealth>(target.kind, device);
  return target;
}

std::optional<MappedTarget> probe_mapped_target(const File& file) {
  const struct stat status = file.status();
  if (S_ISCHR(status.st_mode)) return probe_dax_device(device_folder(status.st_rdev, false));
  if (!S_ISREG(status.st_mode)) return std::nullopt;

  struct statfs system{};
  if (fstatfs(file.descriptor(), &system) != 0) fail_system(errno, "inspect", file.name());
  if (system.f_type == HUGETLBFS_MAGIC) {
    return MappedTarget{.kind = MediumKind::memory,
                        .alignment = static_cast<std::uint64_t>(system.f_bsize),
                        .suits_libpmem2 = false};
  }
  if (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC) {
    return MappedTarget{.kind = MediumKind::memory, .alignment = page_size()};
  }
  if (!is_fsdax(file)) return std::nullopt;
  MappedTarget target{.kind = MediumKind::fsdax, .alignment = page_size()};
  if (const fs::path disk = device_folder(status.st_dev, true); !disk.empty()) {
    target.health = std::make_shared<NvdimmHealth>(target.kind, disk);
  }
  return target;
}

}  // namespace pmgpu::detail
