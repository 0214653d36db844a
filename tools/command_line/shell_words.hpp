#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pmgpu::detail {

/// A command line that is still being typed. Quotes and "~/" are undone, and nothing is run.
struct ShellWords {
  explicit ShellWords(std::string_view line, char quote_before = 0);

  /// `text` as it must be typed where the line ends.
  [[nodiscard]] std::string quoted(std::string_view text) const;

  /// The last one may be empty.
  std::vector<std::string> words{""};
  /// The quote that is open at the end, if any.
  char open_quote;
};

}  // namespace pmgpu::detail
