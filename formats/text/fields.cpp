#include "formats/text/fields.hpp"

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
  const std::size_t end = closing_quote(text);
  return end == text.npos ? 0 : end;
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

/// Takes up to 18 digits, which cannot overflow, off the front.
bool take_digits(std::string_view& text, std::int64_t& number) {
  std::size_t length = 0;
  std::int64_t value = 0;  // in a register, which `number` could not be
  for (; length < std::min<std::size_t>(text.size(), 18); ++length) {
    const unsigned digit = static_cast<unsigned char>(text[length]) - unsigned{'0'};
    if (digit > 9) break;
    value = (10 * value) + digit;
  }
  number = value;
  text.remove_prefix(length);
  return length > 0;
}

/// Up to 15 digits and a power of ten are both exact as doubles, so their quotient is rounded
/// right.
std::optional<double> take_short_decimal(std::string_view& text) {
  constexpr std::size_t kMostDigits = 15;
  std::int64_t digits = 0;
  std::int64_t divisor = 1;
  std::string_view rest = text;
  if (!take_digits(rest, digits)) return std::nullopt;
  if (rest.starts_with('.') && text.size() <= kMostDigits + 1) {
    for (rest.remove_prefix(1); !rest.empty() && rest[0] >= '0' && rest[0] <= '9'; divisor *= 10) {
      digits = (10 * digits) + (rest[0] - '0');
      rest.remove_prefix(1);
    }
  }
  if (!rest.empty()) return std::nullopt;
  text = rest;
  return static_cast<double>(digits) / static_cast<double>(divisor);
}

std::optional<double> take_weight(std::string_view& text) {
  if (const auto weight = take_short_decimal(text)) return weight;
  double weight = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), weight);
  if (parsed.ec != std::errc{} || !std::isfinite(weight)) return std::nullopt;
  text.remove_prefix(parsed.ptr - text.data());
  return weight;
}

/// Takes a name off the front that no rule for quotes, comments or attributes could concern.
bool take_plain_name(std::string_view& text, std::string_view& name) {
  constexpr std::size_t kLongest = 1024;
  static constexpr auto kIsPlain = [] {
    std::array<bool, 256> plain{};
    for (unsigned c = '!'; c < plain.size(); ++c) plain[c] = true;
    for (const unsigned char c : std::string_view("\"'#%,;|{}")) plain[c] = false;
    return plain;
  }();
  std::size_t length = 0;
  while (length < text.size() && kIsPlain[static_cast<unsigned char>(text[length])]) ++length;
  name = text.substr(0, length);
  text.remove_prefix(length);
  return length > 0 && length <= kLongest && name[0] != '-' && name[0] != '/';
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  // Ctrl-Z ends files that came through DOS tools.
  while (!text.empty() && (is_blank(text.back()) || text.back() == '\x1a')) text.remove_suffix(1);
  return text;
}

std::size_t closing_quote(std::string_view text) {
  std::size_t at = 0;
  // A doubled quote closes and reopens.
  while (at < text.size() && text[at] == text.front()) {
    at = text.find(text.front(), at + 1);
    if (at == text.npos) return at;
    ++at;
  }
  return at;
}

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

std::size_t filled_count(const std::vector<std::string_view>& fields) {
  std::size_t count = fields.size();
  while (count > 0 && fields[count - 1].empty()) --count;
  return count;
}

char split_numbers(std::string_view line, std::vector<std::string_view>& fields) {
  const char shown = separator_of(line);
  const char separator = shown == '\t' ? kBlanks : shown;
  split(trim(line), separator, fields);
  fields.resize(filled_count(fields));
  return separator;
}

std::optional<PlainEdge> parse_plain_edge(std::string_view line, bool weighted) {
  PlainEdge edge;
  if (!take_digits(line, edge.source) || line.empty()) return std::nullopt;
  const char separator = line.front();
  const auto take_separator = [&] {
    const bool found = line.starts_with(separator);
    line.remove_prefix(found ? 1 : 0);
    return found;
  };
  if (!is_blank(separator) && !is_mark(separator)) return std::nullopt;
  if (!take_separator() || !take_digits(line, edge.target)) return std::nullopt;
  if (weighted) {
    if (!take_separator()) return std::nullopt;
    edge.weight = take_weight(line);
    if (!edge.weight) return std::nullopt;
  }
  if (line.empty()) return edge;
  if (!take_separator() || line.find('"') != line.npos) return std::nullopt;
  edge.has_more = !line.empty();
  return edge;
}

std::optional<PlainNamedEdge> parse_plain_named_edge(std::string_view line, char separator,
                                                     bool weighted) {
  PlainNamedEdge edge;
  const auto take_separator = [&] {
    if (line.empty() || (separator == kBlanks ? !is_blank(line[0]) : line[0] != separator)) {
      return false;
    }
    line.remove_prefix(1);
    return true;
  };
  if (!take_plain_name(line, edge.source) || !take_separator() ||
      !take_plain_name(line, edge.target)) {
    return std::nullopt;
  }
  if (weighted) {
    if (!take_separator()) return std::nullopt;
    edge.weight = take_weight(line);
    if (!edge.weight) return std::nullopt;
  }
  return line.empty() ? std::optional(edge) : std::nullopt;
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
