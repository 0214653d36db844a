#include "pmem/probe.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <algorithm>
#include <fstream>

#include "base/error.hpp"
#include "base/mapping.hpp"

namespace pmgpu::detail {
namespace {

namespace fs = std::filesystem;

std::uint64_t number_in(const fs::path& path) {
  std::uint64_t number = 0;
  std::ifstream(path) >> number;
  return number;
}

bool is_fsdax(const File& file) {
  struct statx status{};
  return statx(file.descriptor(), "", AT_EMPTY_PATH, 0, &status) == 0 &&
         (status.stx_attributes & STATX_ATTR_DAX) != 0;
}

}  // namespace

std::optional<MappedTarget> probe_dax_device(const fs::path& sysfs_folder) {
  std::error_code ignored;
  const fs::path device = fs::canonical(sysfs_folder, ignored);
  if (fs::read_symlink(device / "subsystem", ignored).filename() != "dax") return std::nullopt;

  // Before Linux 5.10 only the region states the alignment.
  std::uint64_t alignment = number_in(device / "align");
  if (alignment == 0) alignment = number_in(device.parent_path() / "dax_region" / "align");
  const bool on_nvdimm_bus = std::any_of(device.begin(), device.end(), [](const fs::path& part) {
    return part.string().starts_with("ndbus");
  });
  return MappedTarget{.kind = MediumKind::devdax,
                      .alignment = alignment != 0 ? alignment : 2_MiB,
                      .device_size = number_in(device / "size"),
                      .suits_libpmem2 = on_nvdimm_bus};
}

std::optional<MappedTarget> probe_mapped_target(const File& file) {
  const struct stat status = file.status();
  if (S_ISCHR(status.st_mode)) {
    return probe_dax_device(
        fmt::format("/sys/dev/char/{}:{}", major(status.st_rdev), minor(status.st_rdev)));
  }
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
  if (is_fsdax(file)) return MappedTarget{.kind = MediumKind::fsdax, .alignment = page_size()};
  return std::nullopt;
}

}  // namespace pmgpu::detail
