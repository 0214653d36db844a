#include "formats/text/quoting.hpp"

#include <algorithm>

#include "formats/text/fields.hpp"

namespace pmgpu::detail {
namespace {

/// The characters that may surround a cell.
std::string_view padding_for(char separator) { return separator == '\t' ? " " : " \t"; }

std::size_t next_separator(std::string_view text, char separator) {
  const auto is_separator = [&](char c) {
    return c == separator || (separator == kBlanks && c == '\t');
  };
  return std::find_if(text.begin(), text.end(), is_separator) - text.begin();
}

/// After any apostrophes, which is what makes adding one reversible.
bool is_like_a_formula(std::string_view name) {
  name.remove_prefix(std::min(name.size(), name.find_first_not_of('\'')));
  return !name.empty() &&
         std::string_view("=+-@\t\r").find(name.front()) != std::string_view::npos &&
         !parse_number(name, kBlanks);
}

bool has_special_characters(std::string_view name) {
  return name.find_first_of("\t\r\n,;|\"'#%{\x1a") != name.npos || name.starts_with("//");
}

}  // namespace

bool needs_quotes_even_between_commas(std::string_view name) {
  return has_special_characters(name) || is_like_a_formula(name);
}

std::string_view without_formula_guard(std::string_view inside) {
  return inside.substr(inside.starts_with('\'') && is_like_a_formula(inside) ? 1 : 0);
}

std::string_view Cells::unquote(std::string_view inside, char quote) {
  if (quote == '"') inside = without_formula_guard(inside);
  if (inside.find(quote) == inside.npos) return inside;
  const std::size_t start = unquoted_.size();
  for (std::size_t at = 0; at < inside.size(); at += inside[at] == quote ? 2 : 1) {
    unquoted_ += inside[at];
  }
  return std::string_view(unquoted_).substr(start);
}

bool Cells::split(std::string_view line, char separator) {
  fields_.clear();
  unquoted_.clear();
  unquoted_.reserve(line.size());  // so that earlier cells stay where they are
  for (;;) {
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(padding_for(separator))));
    if (separator == kBlanks && (trim(line).empty() || line == "#" || line.starts_with("# "))) {
      return true;
    }
    std::size_t quoted = line.starts_with('"') || line.starts_with('\'') ? closing_quote(line) : 0;
    if (quoted == line.npos && line.front() == '"') return false;
    if (quoted == line.npos) quoted = 0;
    std::size_t end = quoted + next_separator(line.substr(quoted), separator);
    // As in 's-Hertogenbosch, a quote that does not span the cell is a character of it.
    if (!trim(line.substr(quoted, end - quoted)).empty()) {
      quoted = 0;
      end = next_separator(line, separator);
    }
    fields_.push_back(quoted > 0 ? unquote(line.substr(1, quoted - 2), line.front())
                                 : trim(line.substr(0, end)));
    if (end == line.size()) return true;
    line.remove_prefix(end + 1);
  }
}

std::string_view Cells::split_whole(std::string_view line, char separator, LineReader& lines) {
  if (split(line, separator)) return line;
  constexpr std::uint64_t kMostLines = 100;
  const std::uint64_t first = lines.number();
  joined_ = line;
  do {
    const auto next = lines.next();
    if (!next || lines.number() - first == kMostLines) {
      lines.refuse_line(first, "a quote opens here and does not close within 100 lines");
    }
    joined_.append("\n").append(*next);
  } while (!split(joined_, separator));
  // Only a cell that was left unquoted still starts with its quote.
  const auto is_stray = [](std::string_view field) { return field.starts_with('"'); };
  if (std::any_of(fields_.begin(), fields_.end(), is_stray)) {
    lines.refuse_line(first, "a quote opens here and does not close at the end of a field");
  }
  return joined_;
}

std::optional<std::string_view> comment_among_names(std::string_view line, char separator) {
  const auto comment = comment_in(line);
  if (!comment || !trim(line).starts_with('"')) return comment;
  Cells cells;
  return cells.split(line, separator) && filled_count(cells.fields()) > 1 ? std::nullopt : comment;
}

void append_cell(std::string& line, std::string_view name, char separator) {
  const bool as_text = (separator == ',' || name.starts_with('\'')) && is_like_a_formula(name);
  const bool is_plain = name.find(' ') == name.npos && !has_special_characters(name);
  if (is_plain && !as_text) {
    line += name;
    return;
  }
  line += as_text ? "\"'" : "\"";
  for (const char c : name) line.append(c == '"' ? 2 : 1, c);
  line += '"';
}

}  // namespace pmgpu::detail
