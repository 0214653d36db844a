#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pmgpu::detail {

/// As a separator: any run of spaces and tabs.
inline constexpr char kBlanks = ' ';
/// As one: none, so that a line is one field.
inline constexpr char kNoSeparator = '\0';

inline bool is_blank(char c) { return c == ' ' || c == '\t'; }
/// One of the other separators that are looked for.
inline bool is_mark(char c) { return c == ',' || c == ';' || c == '|'; }

inline std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  // Ctrl-Z ends files that came through DOS tools.
  while (!text.empty() && (is_blank(text.back()) || text.back() == '\x1a')) text.remove_suffix(1);
  return text;
}

using Fields = std::span<const std::string_view>;

inline std::vector<std::string_view> views_of(const std::vector<std::string>& texts) {
  return {texts.begin(), texts.end()};
}

/// Without the empty fields at the end, which spreadsheets add.
inline std::size_t filled_count(Fields fields) {
  while (!fields.empty() && fields.back().empty()) fields = fields.first(fields.size() - 1);
  return fields.size();
}

/// The text after `#`, `%` or `//`, if the line starts with one of them.
std::optional<std::string_view> comment_in(std::string_view line);

/// A cell whose formula failed, such as #N/A, whether or not more cells follow.
bool starts_with_sheet_error(std::string_view text);

/// Also reads "12.0" and "1.2e1", as NumPy and pandas write whole numbers.
std::optional<std::int64_t> parse_integer(std::string_view field);

/// An integer of 64 bits, signed or not, in plain decimal.
std::optional<std::string> decimal_id(std::string_view field);

/// Takes a decimal comma, unless it might just as well mark thousands, as in "1,234".
std::optional<double> parse_number(std::string_view field, char separator);

}  // namespace pmgpu::detail
