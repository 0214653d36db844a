#include "formats/graphs/edge_list/edge_attributes.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/text/quoting.hpp"
#include "formats/text/tokeniser.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kSeparators = " \t,;|";

/// Just past the string or the one character at the front of Python's text.
std::size_t end_of_token(std::string_view text) {
  if (text[0] != '\'' && text[0] != '"') return 1;
  for (std::size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] == text[0]) return at + 1;
  }
  return text.size();
}

int change_of_depth(char c) {
  if (c == '(' || c == '[' || c == '{') return 1;
  return c == ')' || c == ']' || c == '}' ? -1 : 0;
}

/// Takes the text up to the next `mark` that is in no string or brackets off the front.
std::string_view take_until(std::string_view& text, char mark) {
  std::size_t end = 0;
  for (int depth = 0; end < text.size() && (depth > 0 || text[end] != mark);
       end += end_of_token(text.substr(end))) {
    depth += change_of_depth(text[end]);
  }
  const std::string_view taken = trim(text.substr(0, end));
  text.remove_prefix(std::min(end + 1, text.size()));
  return taken;
}

std::string_view without_quotes(std::string_view text) {
  if (text.starts_with("u'")) text.remove_prefix(1);
  const std::size_t first = std::min(text.find_first_not_of("'\""), text.size());
  return text.substr(first, text.find_last_not_of("'\"") + 1 - first);
}

/// `items` is what follows a dictionary's first brace.
std::optional<std::string_view> weight_among(std::string_view items) {
  while (!items.empty()) {
    std::string_view item = take_until(items, ',');
    if (to_lower(without_quotes(take_until(item, ':'))) == "weight") return trim(item);
  }
  return std::nullopt;
}

std::size_t find_dictionary(std::string_view line) {
  for (std::size_t at = line.find('{'); at != line.npos; at = line.find('{', at + 1)) {
    if (line.find_first_of("'\"}u0123456789", at) == at + 1) return at;
  }
  return line.npos;
}

std::size_t count_cells(std::string_view text, char separator) {
  Tokeniser tokeniser(Syntax::names);
  const std::size_t cells = tokeniser.split(text, separator).size;
  return tokeniser.is_open() ? 0 : cells;
}

}  // namespace

std::size_t closing_bracket(std::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    depth += change_of_depth(text[at]);
    if (depth <= 0) return at + 1;
  }
  return text.npos;
}

std::string_view without_number_type(std::string_view text) {
  constexpr std::array<std::string_view, 9> kTypes{"np.float",       "np.int",      "np.uint",
                                                   "np.longdouble(", "numpy.float", "numpy.int",
                                                   "Decimal(",       "array(",      "tensor("};
  const std::size_t open = text.ends_with(')') ? text.find('(') : text.npos;
  const auto is_it = [&](std::string_view type) { return text.starts_with(type); };
  if (open == text.npos || std::ranges::none_of(kTypes, is_it)) return text;
  const std::string_view inside = text.substr(open + 1, text.size() - open - 2);
  return without_quotes(inside.substr(0, inside.find(", dtype=")));
}

std::string_view EdgeAttributes::simplify(std::string_view line, char separator) {
  had_too_many_words_ = false;
  bad_weight_.reset();
  return replace_dictionary(separator == 0 ? line : quote_tuples(line, separator));
}

std::string_view EdgeAttributes::quote_tuples(std::string_view line, char separator) {
  if (line.find('(') == line.npos && line.find('[') == line.npos) return line;
  const std::string_view marks = separator == kBlanks ? " \t" : std::string_view(&separator, 1);
  quoted_.clear();
  for (std::string_view rest = line; !rest.empty() && rest[0] != '{';) {
    const std::size_t close = rest[0] == '(' || rest[0] == '[' ? closing_bracket(rest) : rest.npos;
    const bool is_tuple = close != rest.npos && rest.substr(0, close).find(',') != rest.npos &&
                          (close == rest.size() || marks.find(rest[close]) != marks.npos);
    std::size_t inside = is_tuple ? close : 0;
    if (rest[0] == '"') inside = closing_quote(rest);
    const std::size_t end = std::min(rest.find_first_of(marks, inside), rest.size());
    const std::size_t next = std::min(rest.find_first_not_of(' ', end + 1), rest.size());
    is_tuple ? append_cell(quoted_, rest.substr(0, end), kBlanks)
             : void(quoted_ += rest.substr(0, end));
    quoted_ += rest.substr(end, next - end);
    rest.remove_prefix(next);
    // Searching on from each of many brackets that never close would take quadratic time.
    if (rest.starts_with('{') || line.size() - rest.size() > 16_KiB) return quoted_ += rest;
  }
  return quoted_.empty() ? line : quoted_;
}

std::string_view EdgeAttributes::replace_dictionary(std::string_view line) {
  const std::size_t open = find_dictionary(line);
  const std::size_t close = open == line.npos ? open : line.rfind('}');
  if (open < 2 || close == line.npos || close < open) return line;
  // A CSV writer quotes it.
  const std::size_t quotes = line[open - 1] == '"' && line.substr(close).starts_with("}\"") ? 1 : 0;
  const char separator = line[open - quotes - 1];
  const std::string_view ends = line.substr(0, open - quotes - 1);
  const std::size_t after = line.find_first_not_of(kSeparators, close + quotes + 1);
  if (kSeparators.find(separator) == line.npos || (after != line.npos && line[after] != '#'))
    return line;
  std::size_t cells = count_cells(ends, separator);
  if (cells == 1 && separator == '\t') cells = count_cells(ends, kBlanks);
  had_too_many_words_ =
      cells > 2 && separator == kBlanks && (line[open + 1] == '\'' || line[open + 1] == '}');
  if (cells != 2) return line;

  std::string items(line.substr(open + 1, close - open - 1));
  if (quotes > 0) {
    const auto is_doubled = [](char a, char b) { return a == '"' && b == '"'; };
    items.erase(std::unique(items.begin(), items.end(), is_doubled), items.end());
  }
  const auto value = weight_among(items);
  if (!value) return ends;
  const std::string_view weight = without_number_type(without_quotes(*value));
  if (parse_number(weight, kBlanks)) return simplified_.assign(ends).append(1, separator) += weight;
  bad_weight_ = *value;
  return ends;
}

}  // namespace pmgpu::detail
