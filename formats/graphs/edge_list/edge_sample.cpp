#include "formats/graphs/edge_list/edge_sample.hpp"

#include <algorithm>

#include "formats/graphs/edge_list/edge_attributes.hpp"
#include "formats/graphs/edge_list/edge_columns.hpp"
#include "formats/graphs/graph_input.hpp"

namespace pmgpu::detail {
namespace {

/// What stands between quotes separates nothing, whichever the separator is.
std::string without_quoted_marks(std::string_view line) {
  const auto parts = [](char c) { return is_blank(c) || is_mark(c); };
  std::string masked(line);
  bool is_quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"') {
      is_quoted = !is_quoted && (at == 0 || parts(line[at - 1]) || line[at - 1] == '"');
    } else if (is_quoted && parts(line[at])) {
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
      if (c == ' ' || is_mark(c)) c = '_';
    }
    at += length;
  }
  return masked;
}

/// It may stand below titles, but a line there that has other marks too may be an edge.
bool has_named_header(TextRecords rows, std::span<const std::string_view> lines, char mark) {
  const auto is_other_mark = [&](char c) { return c != mark && (c == '\t' || is_mark(c)); };
  return std::ranges::any_of(rows, [&](const TextRecord& row) {
    return (row.line == rows[0].line || std::ranges::none_of(lines[row.line - 1], is_other_mark)) &&
           find_named_ends(row.filled()).has_value();
  });
}

}  // namespace

Sample sample_edges(std::span<const std::string_view> lines, char separator,
                    const CommentMarks& comments) {
  std::vector<std::string> edges;
  EdgeAttributes attributes;
  for (const std::string_view line : lines) {
    const bool is_comment = comments.comment_in(line, separator).has_value();
    edges.emplace_back(is_comment ? "" : attributes.simplify(line, separator));
  }
  return {std::move(edges), separator};
}

char find_edge_separator(std::span<const std::string_view> lines, const CommentMarks& comments) {
  std::vector<std::string> masked(lines.size());
  std::ranges::transform(lines, masked.begin(), without_enclosed_marks);
  const std::vector<std::string_view> views = views_of(masked);
  const auto sample_with = [&](char mark) { return sample_edges(views, mark, comments); };
  const Sample words = sample_with(kBlanks);
  const auto is_two_names = [width = usual_width(words.rows()).fields](const TextRecord& row) {
    return row.width == width && width >= 2 && !row[0].ends_with('|') && !row[1].starts_with('|');
  };
  std::string_view marks = "\t;,|";
  // Names such as gi|4504 have bars of their own, and typed files mix tabs with spaces.
  if (std::ranges::all_of(words.rows(), is_two_names)) {
    const auto lacks_a_target = [](const TextRecord& row) { return row[1].empty(); };
    marks = std::ranges::any_of(sample_with('\t').rows(), lacks_a_target) ? ";," : "\t;,";
  }
  // A header with names such as source and target shows the separator, whatever the cells hold.
  const std::size_t top_rows = std::min<std::size_t>(words.rows().size(), kMostTitles);
  const std::size_t top_lines = top_rows == 0 ? 0 : words.rows()[top_rows - 1].line;
  for (const char mark : marks) {
    const Sample top = sample_edges(std::span(views).first(top_lines), mark, comments);
    const bool is_named = has_named_header(top.rows(), views, mark);
    if (is_named && choose_separator({&mark, 1}, Parting::most_rows, sample_with)) return mark;
  }
  return choose_separator(marks, Parting::most_rows, sample_with).value_or(kBlanks);
}

}  // namespace pmgpu::detail
