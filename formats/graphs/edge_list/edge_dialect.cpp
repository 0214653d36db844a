#include "formats/graphs/edge_list/edge_dialect.hpp"

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "formats/graphs/edge_list/comment_header.hpp"
#include "formats/graphs/edge_list/edge_columns.hpp"
#include "formats/graphs/edge_list/edge_sample.hpp"
#include "formats/graphs/graph_input.hpp"
#include "formats/text/fields.hpp"

namespace pmgpu::detail {
namespace {

using Row = SampleRow;
using Rows = std::span<const Row>;

bool is_numeric(std::string_view cell) {
  // A bad cell such as #N/A among numbers is an error, and no sign of names.
  return starts_with_sheet_error(cell) || parse_number(cell, ';').has_value();
}

bool is_word(std::string_view cell) { return !cell.empty() && !is_numeric(cell); }

bool recurs(const Row& row, Rows others, const EdgeColumns& ends = {}) {
  return std::ranges::any_of(others, [&](const Row& other) {
    const auto is_in_other = [&](std::string_view name) {
      return name == other.at(ends.source) || name == other.at(ends.target);
    };
    return is_in_other(row.at(ends.source)) || is_in_other(row.at(ends.target));
  });
}

/// Like "protein1" and "protein2", where the names below are of another pattern.
bool has_paired_names(const Row& row, const Row& next) {
  const auto ends = find_paired_ends(row.views());
  if (!ends) return false;
  const std::string_view first = row.at(ends->source);
  const std::string_view below = next.at(ends->source);
  return first.size() > 1 ? !below.starts_with(first.substr(0, first.size() - 1))
                          : below.size() > 1;
}

/// R's write.table quotes its row numbers, and gives them no name at all.
bool lacks_name_of_row_numbers(const Row& row, Rows below, char separator) {
  const auto is_numbered = [&](const Row& other) {
    return other.starts_quoted && parse_integer(other.at(0)) &&
           other.cells.size() == row.cells.size() + 1;
  };
  return (separator == kBlanks || separator == '\t') && row.starts_quoted &&
         !parse_integer(row.at(0)) && !below.empty() && is_numbered(below[0]);
}

bool is_header(const Row& row, Rows below, char separator) {
  if (row.cells.size() < 2) return false;
  if (lacks_name_of_row_numbers(row, below, separator)) return true;
  // Only a title has "from" and "to" among other words.
  const bool fits = below.empty() || separator != kBlanks || row.cells.size() == usual_width(below);
  if (find_named_ends(row.views()))
    return fits && (separator != kBlanks || !is_title_in_prose(row.views()));
  if (below.empty() || row.cells.size() != below[0].cells.size()) return false;
  if (row.cells[0].empty() && row.cells.size() > 2) return true;
  if (recurs(row, below)) return false;
  const auto heads_numbers = [&](std::size_t column) {
    return is_word(row.at(column)) &&
           std::ranges::all_of(below.first(std::min<std::size_t>(below.size(), kMostTitles)),
                               [&](const Row& other) { return is_numeric(other.at(column)); });
  };
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    if (heads_numbers(column) && !is_numeric(row.at(0)) && !is_numeric(row.at(1))) return true;
  }
  return has_paired_names(row, below[0]);
}

/// How many rows stand above the edges, and whether the last of those is a header.
std::pair<std::size_t, bool> find_headings(Rows rows, char separator, std::optional<bool> header) {
  if (header == false) return {0, false};
  const std::size_t width = usual_width(rows);
  const auto is_title = [&](const Row& row) {
    return row.cells.size() < 2 || (separator == kBlanks && row.cells.size() != width);
  };
  // A title may happen to be as wide as the edges, but two such lines are edges.
  std::size_t like_edges = 0;
  for (std::size_t at = 0; at < std::min<std::size_t>(rows.size(), kMostTitles) && like_edges < 2;
       ++at) {
    if (is_header(rows[at], rows.subspan(at + 1), separator)) return {at + 1, true};
    if (!is_title(rows[at]) && rows[at].cells.size() == width) {
      like_edges += recurs(rows[at], rows.subspan(at + 1)) ? 2 : 1;
    }
  }
  std::size_t titles = 0;
  while (titles + 1 < rows.size() && is_title(rows[titles]) &&
         (rows[titles].cells.size() < 2 || !recurs(rows[titles], rows.subspan(titles + 1)))) {
    ++titles;
  }
  return header ? std::pair(std::min(titles + 1, rows.size()), true) : std::pair(titles, false);
}

/// A few names among numbers are more likely mistakes, and are reported as such.
bool has_names(Rows rows, const EdgeColumns& ends) {
  std::size_t names = 0;
  std::size_t numbers = 0;
  std::vector<std::string_view> words;
  for (const Row& row : rows) {
    // A file of numbers may change its separator from line to line.
    split_any(row.at(ends.source), words);
    const bool holds_both = words.size() >= 2 && is_numeric(words[0]) && is_numeric(words[1]);
    split_any(row.at(ends.target), words);
    if (holds_both || (is_numeric(row.at(ends.source)) && !words.empty() && is_numeric(words[0]))) {
      ++numbers;
    } else if (row.cells.size() >= 2 &&
               (is_word(row.at(ends.source)) || is_word(row.at(ends.target)))) {
      ++names;
    }
  }
  return names > numbers || (names > kMostTitles && 10 * names >= numbers);
}

/// The first lines, as they read with one choice of comments.
struct Layout {
  Layout(const LineReader& lines, const GraphImportOptions& options, const CommentMarks& comments) {
    const std::vector<std::string_view> sample = lines.first_lines();
    const char separator =
        options.separator ? *options.separator : find_edge_separator(sample, comments);
    dialect.separator = separator;
    edges = sample_rows(sample, separator, comments);
    auto [headings, has_header] = find_headings(edges, separator, options.header);
    // The header that the user speaks of may be the comment, and the line below it an edge.
    if (options.header == true && headings == 1 &&
        !is_header(edges[0], Rows(edges).subspan(1), separator)) {
      take_comment_above(edges[0], lines, sample, options, comments);
      dialect.header_is_comment = !dialect.header.empty();
      if (dialect.header_is_comment) headings = 0;
    }
    if (headings > 0) dialect.first_edge_line = edges[headings - 1].line + 1;
    if (has_header && headings > 0) {
      dialect.header = edges[headings - 1].cells;
      if (lacks_name_of_row_numbers(edges[headings - 1], Rows(edges).subspan(headings), separator))
        dialect.header.insert(dialect.header.begin(), "");
    }
    edges.erase(edges.begin(), edges.begin() + static_cast<std::ptrdiff_t>(headings));
    if (edges.empty()) return;
    dialect.first_edge = edges[0].cells;
    if (!has_header) take_comment_above(edges[0], lines, sample, options, comments);
  }

  void take_comment_above(const Row& edge, const LineReader& lines,
                          std::span<const std::string_view> sample,
                          const GraphImportOptions& options, const CommentMarks& comments) {
    if (edge.line == 1) return;
    const std::string_view line = sample[edge.line - 2];
    const Comment comment{edge.line - 1,
                          std::string(comments.comment_in(line, dialect.separator).value_or("")),
                          CommentMarks::mark_of_name(line) != 0};
    dialect.header =
        header_in_comment(comment, dialect.separator, edge.cells.size(), options, lines);
    if (!dialect.header.empty()) dialect.first_edge_line = edge.line;
  }

  [[nodiscard]] EdgeColumns ends(const GraphImportOptions& options) const {
    return choose_ends(std::vector<std::string_view>(dialect.header.begin(), dialect.header.end()),
                       options);
  }

  EdgeDialect dialect;
  std::vector<Row> edges;
};

/// Allows the marks that vertices have in other places than a line's start, where no comment is.
/// `all` takes no line for a comment that could hold names, and `plain` takes every such line.
void find_marks_of_names(const Layout& all, const Layout& plain, const GraphImportOptions& options,
                         CommentMarks& comments) {
  const EdgeColumns ends = plain.ends(options);
  const std::size_t later = std::max(ends.source, ends.target);
  const std::size_t width = usual_width(all.edges);
  for (const char mark : {'#', '%', '/'}) {
    std::size_t signs = plain.edges.empty() ? 1 : 0;
    for (const Row& row : all.edges) {
      if (row.cells.size() != width || CommentMarks::mark_of_name(row.at(later)) != mark) continue;
      // One line like "#nodes #edges" proves nothing.
      signs += CommentMarks::mark_of_name(row.at(0)) == 0 ? 2 : 1;
    }
    if (signs >= 2) comments.allow_in_names(mark);
  }
}

Layout find_layout(const LineReader& lines, const GraphImportOptions& options,
                   CommentMarks& comments) {
  Layout plain(lines, options, comments);
  const bool has_marks = lines.start().find_first_of("#%/") != std::string_view::npos;
  if (!has_marks || comments.are_given() || options.ids == IdKind::integer) return plain;
  CommentMarks fewest = comments;
  for (const char mark : {'#', '%', '/'}) fewest.allow_in_names(mark);
  Layout all(lines, options, fewest);
  CommentMarks found = comments;
  find_marks_of_names(all, plain, options, found);
  Layout settled(lines, options, found);
  // Among numbers, "#a #b" is no more than a remark.
  if (options.ids == IdKind::automatic && !plain.edges.empty() &&
      !has_names(settled.edges, plain.ends(options))) {
    return plain;
  }
  comments = found;
  // With no other edges to go by, the reader needs those in doubt to say so.
  if (settled.edges.empty() && !all.edges.empty()) return all;
  return settled;
}

}  // namespace

std::optional<EdgeDialect> find_edge_dialect(const LineReader& lines,
                                             const GraphImportOptions& options,
                                             CommentMarks& comments) {
  const Layout layout = find_layout(lines, options, comments);
  EdgeDialect dialect = layout.dialect;
  const Rows edges = layout.edges;
  const EdgeColumns ends = layout.ends(options);
  if (options.ids == IdKind::integer ||
      (options.ids == IdKind::automatic && !has_names(edges, ends))) {
    dialect.ids = IdKind::integer;
    return std::max(ends.source, ends.target) > 1 || dialect.header_is_comment
               ? std::optional(dialect)
               : std::nullopt;
  }
  dialect.first_edge_is_odd = dialect.header.empty() && !options.header && edges.size() > 2 &&
                              !recurs(edges[0], edges.subspan(1));
  return dialect;
}

}  // namespace pmgpu::detail
