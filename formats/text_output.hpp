#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/file.hpp"

namespace pmgpu::detail {

/// Throws if `path` is a namespace, which a slip of the hand must not overwrite, or cannot be a
/// file.
void require_safe_output(const std::filesystem::path& path);

/// A text file that takes its name only once it is whole, where the file system allows that. "-" is
/// standard output.
class TextOutput {
 public:
  explicit TextOutput(const std::filesystem::path& path);

  /// The line so far, to append to.
  [[nodiscard]] std::string& text() { return text_; }
  /// Quoted where it needs to be, and escaped on a terminal.
  void add_name(std::string_view name, char separator);
  void add_number(double number);
  void end_line();
  /// For a format that is not all text.
  void add_bytes(std::string_view bytes);

  void finish();

 private:
  File open(const std::filesystem::path& path);
  void flush();

  std::filesystem::path final_path_;  // empty if the file has its name already
  File file_;
  bool is_terminal_;
  std::string text_;
};

}  // namespace pmgpu::detail
