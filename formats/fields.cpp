#include "formats/fields.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>

namespace pmgpu::detail {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool is_mark(char c) { return c == ',' || c == ';' || c == '|'; }
bool is_quote(char c) { return c == '"' || c == '\''; }

/// Where the quotes that open `text` close; 0 if there are none.
std::size_t skip_quoted(std::string_view text) {
  if (text.empty() || !is_quote(text.front())) return 0;
  std::size_t at = 0;
  // A doubled quote closes and reopens.
  while (at < text.size() && text[at] == text.front()) {
    at = text.find(text.front(), at + 1);
    if (at++ == text.npos) return 0;
  }
  return at;
}

/// A cell whose formula failed, such as #N/A. Taking it for a comment would drop an edge unseen.
bool starts_with_sheet_error(std::string_view text) {
  constexpr std::array<std::string_view, 10> kErrors{"#N/A",   "#REF!",  "#VALUE!", "#DIV/0!",
                                                     "#NAME?", "#NUM!",  "#NULL!",  "#SPILL!",
                                                     "#CALC!", "#ERROR!"};
  return std::any_of(kErrors.begin(), kErrors.end(), [&](std::string_view error) {
    const std::string_view rest = text.substr(std::min(error.size(), text.size()));
    return text.starts_with(error) &&
           (rest.empty() || is_blank(rest[0]) || is_mark(rest[0]) || rest[0] == '"');
  });
}

/// The first separator or comment at or after `at`.
std::size_t end_of_field(std::string_view line, std::size_t at, char separator) {
  for (; at < line.size(); ++at) {
    if (separator == kBlanks ? is_blank(line[at]) : line[at] == separator) break;
    if (line[at] != '#' || starts_with_sheet_error(line.substr(at))) continue;
    if (at > 0 ? is_blank(line[at - 1]) : separator == kBlanks) break;
  }
  return at;
}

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

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  // Ctrl-Z ends files that came through DOS tools.
  while (!text.empty() && (is_blank(text.back()) || text.back() == '\x1a')) text.remove_suffix(1);
  return text;
}

std::optional<std::string_view> comment_in(std::string_view line) {
  line = trim(line);
  // A spreadsheet quotes a comment that holds its separator.
  if (line.starts_with('"')) line.remove_prefix(1);
  if (starts_with_sheet_error(line)) return std::nullopt;
  if (line.starts_with('#') || line.starts_with('%')) return trim(line.substr(1));
  if (line.starts_with("//")) return trim(line.substr(2));
  return std::nullopt;
}

char separator_of(std::string_view line) {
  line = trim(line);
  std::size_t at = skip_quoted(line);
  while (at < line.size() && !is_blank(line[at]) && !is_mark(line[at])) ++at;
  const std::size_t gap = at;
  while (at < line.size() && is_blank(line[at])) ++at;
  if (at < line.size() && is_mark(line[at])) return line[at];
  return at == gap + 1 && line[gap] == '\t' ? '\t' : kBlanks;
}

void split(std::string_view line, char separator, std::vector<std::string_view>& fields) {
  fields.clear();
  for (;;) {
    while (!line.empty() && is_blank(line.front()) && (separator != '\t' || line.front() == ' ')) {
      line.remove_prefix(1);
    }
    if (line.empty() && separator == kBlanks) return;
    const std::size_t quoted = skip_quoted(line);
    const std::size_t end = end_of_field(line, quoted, separator);
    const std::string_view field = trim(line.substr(0, end));
    if (end == 0 && separator == kBlanks) return;
    fields.push_back(quoted > 0 && quoted == field.size() ? trim(field.substr(1, quoted - 2))
                                                          : field);
    if (end == line.size() || line[end] == '#') return;
    line.remove_prefix(end + 1);
  }
}

std::optional<std::int64_t> parse_integer(std::string_view field) {
  if (const auto integer = parse_all<std::int64_t>(field)) return integer;
  // From 2^53 on, a double may stand for a neighbouring integer.
  const auto real = parse_all<double>(field);
  if (!real || !(std::abs(*real) < 0x1p53) || *real != std::floor(*real)) return std::nullopt;
  return static_cast<std::int64_t>(*real);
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
