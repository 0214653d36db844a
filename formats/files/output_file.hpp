#pragma once

#include <filesystem>

#include "base/os/file.hpp"

namespace pmgpu::detail {

/// Throws if `path` is a namespace, which a slip of the hand must not overwrite, or cannot be
/// written or replaced.
void require_safe_output(const std::filesystem::path& path);

/// Where an export goes. A regular file takes its name only once it is whole, and symbolic links
/// lead to it then. "-" is standard output; that, a pipe or a device is written as it is.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const File& file() const { return file_; }
  void finish();

 private:
  File open(const std::filesystem::path& path);

  std::filesystem::path target_;  // empty if nothing is to be replaced
  std::filesystem::path draft_;   // the name that the file has meanwhile, if any
  File file_;
};

}  // namespace pmgpu::detail
