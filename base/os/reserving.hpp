#pragma once

#include <cstdint>

#include "base/os/file.hpp"

namespace pmgpu::detail {

/// Whether a file system lets files share blocks, and what can be done about it.
enum class Reflinks : std::uint8_t {
  none,
  /// XFS gives a file blocks of its own when asked.
  can_unshare,
  /// btrfs does so only as they are written.
  copy_on_write,
};

Reflinks reflinks_of(const File& file);

/// Makes sure that writing `extent` needs no more space, or throws Errc::no_space. With
/// Reflinks::copy_on_write it can only check that the space is there now.
void reserve_space(const File& file, Reflinks reflinks, Extent extent);

}  // namespace pmgpu::detail
