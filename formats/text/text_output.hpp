#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "formats/files/output_file.hpp"

namespace pmgpu::detail {

/// Lines and cells, buffered for an OutputFile.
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
  void flush();

  OutputFile output_;
  bool is_terminal_;
  std::string text_;
};

}  // namespace pmgpu::detail
