#pragma once

#include <vector>

#include "base/os/file.hpp"
#include "bench/io/plan.hpp"

namespace pmgpu::bench::io {

/// Whether it is a file that holds only what this command wrote there.
bool holds_pattern(const std::filesystem::path& path);

/// The plan's files, with O_DIRECT and long enough. It changes none of them unless all may be
/// written over.
std::vector<detail::File> open_files(const Plan& plan, Mode direction);

/// Makes the missing files of a plan that writes, and removes them again unless they are kept.
class NewFiles {
 public:
  explicit NewFiles(const Plan& plan);
  NewFiles(const NewFiles&) = delete;
  NewFiles& operator=(const NewFiles&) = delete;
  ~NewFiles();

  void keep() { paths_.clear(); }

 private:
  std::vector<std::filesystem::path> paths_;
};

}  // namespace pmgpu::bench::io
