#pragma once

// The first records of a file, and what they show of its layout.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/text/cell_values.hpp"
#include "formats/text/tokeniser.hpp"

namespace pmgpu::detail {

/// The rows that are not empty, under one separator.
class Sample {
 public:
  /// Of a table. It borrows the text.
  Sample(Lookahead start, char separator, std::uint64_t first_line = 1);
  /// Of lines that hold names, from line 1 on. To leave one out, make it empty.
  Sample(std::vector<std::string> lines, char separator);

  [[nodiscard]] TextRecords rows() const { return tokeniser_.records(); }
  [[nodiscard]] const Tokeniser& tokeniser() const { return tokeniser_; }

 private:
  std::vector<std::string> lines_;
  Tokeniser tokeniser_;
};

struct Width {
  std::size_t fields = 0;
  std::size_t rows = 0;  ///< that have so many
};

/// The commonest. Of equals, a table has the widest, since its rows may end early, and other files
/// have the last, since titles come first. Empty fields at the end count only in a table that has
/// marks between them.
Width usual_width(TextRecords rows, Syntax syntax = Syntax::names, char separator = kBlanks);

/// What a separator must do.
enum class Parting : std::uint8_t {
  /// Give more rows one width than any other does, though one that keeps quotes whole goes first.
  evenly,
  most_rows,
  nearly_all_lines,
};

/// The first of `marks` that does so, if any does.
std::optional<char> choose_separator(std::string_view marks, Parting parting,
                                     const std::function<Sample(char)>& sample_with);

/// In the order in which they speak for a header.
enum class FirstRow : std::uint8_t {
  data,
  unclear,
  all_text,
  header,       ///< a name stands above more values than text
  sure_header,  ///< above nothing but values
};

/// `is_value` tells what could be no column's name, and `is_null` what shows nothing either way.
FirstRow judge_first_row(TextRecords rows, bool (*is_value)(std::string_view),
                         bool (*is_null)(std::string_view) = is_null_among_values);

/// It may be a comment, or start with a value such as #00AA00.
inline bool starts_with_hash(const TextRecord& row) {
  return !row.is_quoted(0) && row[0].starts_with('#');
}

}  // namespace pmgpu::detail
