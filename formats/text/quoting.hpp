#pragma once

// Fields that hold names, which unlike numbers may contain blanks, `#` and quotes.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/text/line_reader.hpp"

namespace pmgpu::detail {

/// A line's cells, as RFC 4180 has them, but that blanks around a cell are dropped.
class Cells {
 public:
  /// False if the line ends inside double quotes. Between blanks, a lone `#` ends the line.
  bool split(std::string_view line, char separator);
  /// The same, with further lines for as long as a quote is open. Returns the whole text.
  std::string_view split_whole(std::string_view line, char separator, LineReader& lines);

  /// Valid until the next split, and while the line is.
  [[nodiscard]] const std::vector<std::string_view>& fields() const { return fields_; }

 private:
  std::string_view unquote(std::string_view inside, char quote);

  std::vector<std::string_view> fields_;
  std::string unquoted_;
  std::string joined_;
};

/// The text of a comment among lines of names. A quoted `#` with more cells after it is a name.
std::optional<std::string_view> comment_among_names(std::string_view line, char separator);

/// Appends a name so that Cells reads it back, with a comma or blanks for a separator. In CSV, one
/// that a spreadsheet would run as a formula gets an apostrophe first.
void append_cell(std::string& line, std::string_view name, char separator);
/// Whether append_cell quotes it in CSV for more than a blank.
bool needs_quotes_even_between_commas(std::string_view name);
/// Takes that apostrophe from the inside of a quoted cell.
std::string_view without_formula_guard(std::string_view inside);

}  // namespace pmgpu::detail
