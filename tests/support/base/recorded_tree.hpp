#pragma once

#include "support/support.hpp"

namespace pmgpu::test {

/// Stands in for the root of a machine, with the files of /sys and /proc that a test gives it.
class RecordedTree : public TempFolder {
 public:
  /// Returns the folder that the file is in.
  fs::path add(const fs::path& name, const std::string& line) const {
    fs::path folder = (path() / name).parent_path();
    fs::create_directories(folder);
    write(name, line + '\n');
    return folder;
  }

  void link(const fs::path& name, const fs::path& target) const {
    fs::create_directories((path() / name).parent_path());
    fs::create_symlink(path() / target, path() / name);
  }
};

}  // namespace pmgpu::test
