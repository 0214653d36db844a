#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pmgpu::detail {

/// As a separator: any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

std::string_view trim(std::string_view text);

/// Just past the quote that closes the one at the front; npos if there is none.
std::size_t closing_quote(std::string_view text);

/// The text after `#`, `%` or `//`, if the line starts with one of them.
std::optional<std::string_view> comment_in(std::string_view line);

/// What follows the line's first field: a comma, semicolon, bar, single tab or kBlanks.
char separator_of(std::string_view line);

/// Trimmed and unquoted. A `#` that starts a later field ends the line.
void split(std::string_view line, char separator, std::vector<std::string_view>& fields);

/// At the separator that the line itself shows.
inline void split_any(std::string_view line, std::vector<std::string_view>& fields) {
  split(trim(line), separator_of(line), fields);
}

/// Without the empty fields at the end, which spreadsheets add.
std::size_t filled_count(const std::vector<std::string_view>& fields);

/// As split_any(), but tabs count as blanks, and only the filled fields stay. Returns the
/// separator.
char split_numbers(std::string_view line, std::vector<std::string_view>& fields);

/// A cell whose formula failed, such as #N/A, whether or not more cells follow.
bool starts_with_sheet_error(std::string_view text);

struct PlainEdge {
  std::int64_t source = 0;
  std::int64_t target = 0;
  std::optional<double> weight;
  bool has_more = false;  ///< fields, none of them quoted
};

/// The fast way to read the usual line: two runs of digits and perhaps a finite weight, with one
/// separator between them. Any other line is left to split().
std::optional<PlainEdge> parse_plain_edge(std::string_view line, bool weighted);

struct PlainNamedEdge {
  std::string_view source;
  std::string_view target;
  std::optional<double> weight;
};

/// The same for two names that need no quotes, with no further fields.
std::optional<PlainNamedEdge> parse_plain_named_edge(std::string_view line, char separator,
                                                     bool weighted);

/// Also reads "12.0" and "1.2e1", as NumPy and pandas write whole numbers.
std::optional<std::int64_t> parse_integer(std::string_view field);

/// An integer of 64 bits, signed or not, in plain decimal.
std::optional<std::string> decimal_id(std::string_view field);

/// Takes a decimal comma, unless it might just as well mark thousands, as in "1,234".
std::optional<double> parse_number(std::string_view field, char separator);

}  // namespace pmgpu::detail
