#pragma once

#include <string_view>

namespace pmgpu {

enum class Mode { read, write };

/// Where the bytes of a namespace live.
enum class MediumKind {
  memory,  ///< a file on tmpfs or hugetlbfs
  file,    ///< a file on a disk
  fsdax,   ///< a file on a file system mounted with DAX
  devdax,  ///< a /dev/daxX.Y device
  block,   ///< a block device: NVMe, NVMe-oF, md RAID, or a partition
};

/// What makes a commit survive a power cut.
enum class Durability {
  none,         ///< nothing: the data outlives the process, not the machine
  unknown,      ///< PMEM2_FORCE_GRANULARITY overrides what the hardware reports
  sync,         ///< fdatasync
  cache_flush,  ///< flushing CPU cache lines (ADR)
  fence,        ///< a store fence (eADR)
};

/// Of one of a namespace's devices. Only one that is present is read or written.
enum class DeviceState {
  present,
  missing,   ///< it is not to be found, or cannot be read
  stale,     ///< it has lost commits, as an old image of it has
  foreign,   ///< something else is in its place
  diverged,  ///< it and the others were each written to alone
};

std::string_view to_string(MediumKind kind) noexcept;
std::string_view to_string(DeviceState state) noexcept;
std::string_view to_string(Durability durability) noexcept;

}  // namespace pmgpu
