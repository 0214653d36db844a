#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include <pmgpu/medium.hpp>

#include "base/os/file.hpp"
#include "pmem/nvdimm_health.hpp"

namespace pmgpu::detail {

/// A medium that the CPU addresses directly.
struct MappedTarget {
  MediumKind kind{};
  /// Both ends of a mapping must be multiples of this.
  std::uint64_t alignment = 0;
  /// Of a device; a file tells its own.
  std::uint64_t device_size = 0;
  /// libpmem2 misaligns small hugetlbfs mappings and crashes on a DAX device with no NVDIMM bus.
  /// Neither is persistent, so they are mapped without it.
  bool suits_libpmem2 = true;
  /// Null unless it is on NVDIMMs.
  std::shared_ptr<const NvdimmHealth> health;
};

/// Empty for a file on a disk and for anything else that is not memory or DAX.
std::optional<MappedTarget> probe_mapped_target(const File& file);

/// The same for a character device, from its folder in sysfs.
std::optional<MappedTarget> probe_dax_device(const std::filesystem::path& sysfs_folder);

}  // namespace pmgpu::detail
