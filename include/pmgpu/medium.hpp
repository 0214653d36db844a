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

std::string_view to_string(MediumKind kind) noexcept;
std::string_view to_string(Durability durability) noexcept;

}  // namespace pmgpu
