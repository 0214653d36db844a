#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/os/file.hpp"

namespace pmgpu::detail {

/// A run of a file that has blocks.
struct FileExtent {
  Extent in_file;
  /// Where it starts on the file system's device.
  std::uint64_t physical = 0;
  /// With a copy made by reflink, or a snapshot, so that a write to it needs new blocks.
  bool shared = false;
};

/// Those within `range`, ascending. Empty where the file system does not tell.
std::optional<std::vector<FileExtent>> extents_of(const File& file, Extent range);

}  // namespace pmgpu::detail
