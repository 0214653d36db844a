#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/text/line_reader.hpp"

namespace pmgpu::detail {

/// The text of a comment among lines of names. A quoted `#` with more fields after it is a name.
std::optional<std::string_view> comment_among_names(std::string_view line, char separator);

/// Tells comments from names that start as they do, such as hashtags. A mark is `#`, `%`, or `/`
/// for `//`.
class CommentMarks {
 public:
  /// As GraphImportOptions has them.
  explicit CommentMarks(std::string_view given);

  /// The mark that `text` starts with as a name would, with no blank after it; 0 if there is none.
  static char mark_of_name(std::string_view text);

  [[nodiscard]] bool are_given() const { return are_given_; }
  /// For a mark that the file has at the start of names.
  void allow_in_names(char mark) { in_names_ += mark; }

  /// For a line that is not empty, by its mark alone.
  [[nodiscard]] bool starts_a_comment(std::string_view line) const;
  /// The comment's text, if the line is one. Without a `separator`, the other lines are vertices.
  [[nodiscard]] std::optional<std::string_view> comment_in(std::string_view line,
                                                           std::optional<char> separator) const;
  /// Whether a line that this takes for a comment may be meant otherwise.
  [[nodiscard]] bool is_in_doubt(std::string_view line, std::optional<char> separator) const;
  /// `other` is what else the current line could be.
  [[noreturn]] static void refuse_doubt(const LineReader& lines, std::string_view line,
                                        std::string_view other);

 private:
  bool are_given_;
  std::string in_names_;
};

}  // namespace pmgpu::detail
