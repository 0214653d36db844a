#include "formats/text/fields.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

namespace pmgpu::detail {
namespace {

template <class Number>
std::optional<Number> parse_all(std::string_view field) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  Number number{};
  const char* const end = field.data() + field.size();
  const auto parsed = std::from_chars(field.data(), end, number);
  if (parsed.ec != std::errc{} || parsed.ptr != end) return std::nullopt;
  return number;
}

}  // namespace

bool starts_with_sheet_error(std::string_view text) {
  if (!text.starts_with('#')) return false;
  constexpr std::array<std::string_view, 10> kErrors{"#N/A",   "#REF!",  "#VALUE!", "#DIV/0!",
                                                     "#NAME?", "#NUM!",  "#NULL!",  "#SPILL!",
                                                     "#CALC!", "#ERROR!"};
  return std::any_of(kErrors.begin(), kErrors.end(), [&](std::string_view error) {
    const std::string_view rest = text.substr(std::min(error.size(), text.size()));
    return text.starts_with(error) &&
           (rest.empty() || is_blank(rest[0]) || is_mark(rest[0]) || rest[0] == '"');
  });
}

std::optional<std::string_view> comment_in(std::string_view line) {
  line = trim(line);
  // A spreadsheet quotes a comment that holds its separator.
  if (line.starts_with('"')) line.remove_prefix(1);
  // Taking this for a comment would drop an edge unseen.
  if (starts_with_sheet_error(line)) return std::nullopt;
  if (line.starts_with('#') || line.starts_with('%')) return trim(line.substr(1));
  if (line.starts_with("//")) return trim(line.substr(2));
  return std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view field) {
  if (const auto integer = parse_all<std::int64_t>(field)) return integer;
  // From 2^53 on, a double may stand for a neighbouring integer.
  const auto real = parse_all<double>(field);
  if (!real || !(std::abs(*real) < 0x1p53) || *real != std::floor(*real)) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

std::optional<std::string> decimal_id(std::string_view field) {
  if (const auto id = parse_integer(field)) return std::to_string(*id);
  if (const auto id = parse_all<std::uint64_t>(field)) return std::to_string(*id);
  return std::nullopt;
}

std::optional<double> parse_number(std::string_view field, char separator) {
  if (const auto number = parse_all<double>(field)) return number;
  const std::size_t comma = field.find(',');
  if (comma == field.npos) return std::nullopt;
  const bool could_be_thousands = field.size() - comma == 4 && !field.starts_with("0,");
  if (could_be_thousands && separator != ';') return std::nullopt;
  std::string with_point(field);
  with_point[comma] = '.';
  return parse_all<double>(with_point);
}

}  // namespace pmgpu::detail
