#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace pmgpu::detail {

/// As a separator: any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

std::string_view trim(std::string_view text);

/// The text after `#`, `%` or `//`, if the line starts with one of them.
std::optional<std::string_view> comment_in(std::string_view line);

/// What follows the line's first field: a comma, semicolon, bar, single tab or kBlanks.
char separator_of(std::string_view line);

/// Trimmed and unquoted. A `#` that starts a later field ends the line.
void split(std::string_view line, char separator, std::vector<std::string_view>& fields);

/// Also reads "12.0" and "1.2e1", as NumPy and pandas write whole numbers.
std::optional<std::int64_t> parse_integer(std::string_view field);

/// Takes a decimal comma, unless it might just as well mark thousands, as in "1,234".
std::optional<double> parse_number(std::string_view field, char separator);

}  // namespace pmgpu::detail
