#pragma once

#include <string>
#include <string_view>

#include "base/os/file.hpp"

namespace pmgpu::detail {

/// One line of the mount table.
struct Mount {
  std::string point;
  /// Like "ext4" or "fuse.sshfs".
  std::string type;
  /// The file system's own, with commas between them.
  std::string options;

  /// `option` is like "nolock" or "local_lock=all".
  [[nodiscard]] bool has(std::string_view option) const;
};

/// The one through which `file` was opened. It is empty where the table lacks it, as in a chroot.
Mount mount_of(const File& file);

}  // namespace pmgpu::detail
