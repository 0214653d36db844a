#include "formats/graphs/plain_edges.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "formats/text/fields.hpp"

namespace pmgpu::detail {
namespace {

/// Takes up to 18 digits, which cannot overflow, off the front.
bool take_plain(std::string_view& text, std::int64_t& number) {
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
  if (!take_plain(rest, digits)) return std::nullopt;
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
bool take_plain(std::string_view& text, std::string_view& name) {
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

template <class Id>
bool read_edge(std::string_view line, bool weighted, PlainEdge<Id>& edge) {
  if (!take_plain(line, edge.source) || line.empty()) return false;
  edge.separator = line.front();
  const auto take_separator = [&] {
    const bool found = line.starts_with(edge.separator);
    line.remove_prefix(found ? 1 : 0);
    return found;
  };
  if (!is_blank(edge.separator) && !is_mark(edge.separator)) return false;
  if (!take_separator() || !take_plain(line, edge.target)) return false;
  if (weighted) {
    const std::optional<double> weight = take_separator() ? take_weight(line) : std::nullopt;
    if (!weight) return false;
    edge.weight.emplace(*weight);
  }
  if (line.empty()) return true;
  if (!take_separator() || line.find('"') != line.npos) return false;
  edge.has_more = !line.empty();
  return true;
}

}  // namespace

template <class Id>
std::optional<PlainEdge<Id>> parse_plain_edge(std::string_view line, bool weighted) {
  // Filled in place: a copy of fields that were just stored waits for those stores.
  std::optional<PlainEdge<Id>> edge(std::in_place);
  if (!read_edge(line, weighted, *edge)) edge.reset();
  return edge;
}

template std::optional<PlainEdge<std::int64_t>> parse_plain_edge(std::string_view, bool);
template std::optional<PlainEdge<std::string_view>> parse_plain_edge(std::string_view, bool);

}  // namespace pmgpu::detail
