#include "formats/graphs/edge_list/edge_sample.hpp"

#include <algorithm>
#include <map>

#include "formats/graphs/edge_list/edge_attributes.hpp"
#include "formats/text/fields.hpp"
#include "formats/text/quoting.hpp"

namespace pmgpu::detail {
namespace {

/// What stands between quotes separates nothing, whichever the separator is.
std::string without_quoted_marks(std::string_view line) {
  const auto is_mark = [](char c) {
    return std::string_view(" \t,;|").find(c) != std::string::npos;
  };
  std::string masked(line);
  bool is_quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"') {
      is_quoted = !is_quoted && (at == 0 || is_mark(line[at - 1]) || line[at - 1] == '"');
    } else if (is_quoted && is_mark(line[at])) {
      masked[at] = '_';
    }
  }
  return masked;
}

/// Nor does what stands in brackets, as in the tuple (0, 1). No name has a tab.
std::string without_enclosed_marks(std::string_view line) {
  std::string masked = without_quoted_marks(line);
  for (std::size_t at = masked.find_first_of("(["); at != std::string::npos;
       at = masked.find_first_of("([", at)) {
    const std::size_t length = closing_bracket(std::string_view(masked).substr(at));
    if (length == std::string::npos) break;
    for (char& c : std::span(masked).subspan(at, length)) {
      if (c == ' ' || c == ',' || c == ';' || c == '|') c = '_';
    }
    at += length;
  }
  return masked;
}

}  // namespace

std::vector<SampleRow> sample_rows(const std::vector<std::string_view>& lines, char separator,
                                   const CommentMarks& comments) {
  std::vector<SampleRow> rows;
  Cells cells;
  EdgeAttributes attributes;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (comments.comment_in(lines[at], separator)) continue;
    cells.split(attributes.simplify(lines[at], separator), separator);
    const auto filled = std::span(cells.fields()).first(filled_count(cells.fields()));
    if (!filled.empty())
      rows.push_back({at + 1, {filled.begin(), filled.end()}, lines[at].starts_with('"')});
  }
  return rows;
}

std::size_t usual_width(std::span<const SampleRow> rows) {
  std::map<std::size_t, std::size_t> counts;
  std::size_t usual = 0;
  for (const SampleRow& row : rows) {
    const std::size_t count = ++counts[row.cells.size()];
    if (count >= counts[usual]) usual = row.cells.size();
  }
  return usual;
}

char find_edge_separator(const std::vector<std::string_view>& sample,
                         const CommentMarks& comments) {
  std::vector<std::string> masked(sample.size());
  std::ranges::transform(sample, masked.begin(), without_enclosed_marks);
  const std::vector<std::string_view> lines(masked.begin(), masked.end());
  const auto splits = [](const SampleRow& row) { return row.cells.size() >= 2; };
  const std::vector<SampleRow> words = sample_rows(lines, kBlanks, comments);
  const auto is_two_names = [&, width = usual_width(words)](const SampleRow& row) {
    return row.cells.size() == width && width >= 2 && !row.cells[0].ends_with('|') &&
           !row.cells[1].starts_with('|');
  };
  for (const char separator : {'\t', ';', ',', '|'}) {
    const std::vector<SampleRow> rows = sample_rows(lines, separator, comments);
    // Names such as gi|4504 have bars of their own, and typed files mix tabs with spaces.
    const bool may_be_blanks =
        separator == '|' ||
        (separator == '\t' &&
         std::ranges::any_of(rows, [](const SampleRow& row) { return row.at(1).empty(); }));
    if (may_be_blanks && std::ranges::all_of(words, is_two_names)) continue;
    const auto split_rows = static_cast<std::size_t>(std::ranges::count_if(rows, splits));
    if (split_rows > 0 && 2 * split_rows >= rows.size()) return separator;
  }
  return kBlanks;
}

}  // namespace pmgpu::detail
