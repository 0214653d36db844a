#include "formats/graphs/edge_list/edge_dialect.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "formats/graphs/edge_list/comment_header.hpp"
#include "formats/graphs/edge_list/edge_columns.hpp"
#include "formats/graphs/edge_list/edge_sample.hpp"
#include "formats/graphs/graph_input.hpp"

namespace pmgpu::detail {
namespace {

bool is_numeric(std::string_view cell) {
  // A bad cell such as #N/A among numbers is an error, and no sign of names.
  return starts_with_sheet_error(cell) || parse_number(cell, ';').has_value();
}

bool is_word(std::string_view cell) { return !cell.empty() && !is_numeric(cell); }

/// As programs spell a missing number. In another case, as in Na for sodium, it is a word.
bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 9> kSpellings{"NA",   "N/A",  "n/a", "<NA>", "NULL",
                                                       "null", "None", "NaT", "\\N"};
  return std::ranges::find(kSpellings, cell) != kSpellings.end();
}

/// The first row, and as many more as it is judged by.
TextRecords top_of(TextRecords rows) {
  return rows.first(std::min<std::size_t>(rows.size(), 1 + kMostTitles));
}

bool recurs(const TextRecord& row, TextRecords others, const EdgeColumns& ends = {}) {
  return std::ranges::any_of(others, [&](const TextRecord& other) {
    const auto is_in_other = [&](std::string_view name) {
      return name == other[ends.source] || name == other[ends.target];
    };
    return is_in_other(row[ends.source]) || is_in_other(row[ends.target]);
  });
}

/// Like "protein1" and "protein2", where the names below are of another pattern.
bool has_paired_names(const TextRecord& row, const TextRecord& next) {
  const auto ends = find_paired_ends(row.filled());
  if (!ends) return false;
  const std::string_view first = row[ends->source];
  const std::string_view below = next[ends->source];
  return first.size() > 1 ? !below.starts_with(first.substr(0, first.size() - 1))
                          : below.size() > 1;
}

/// R's write.table quotes its row numbers, and gives them no name at all.
bool lacks_name_of_row_numbers(const TextRecord& row, TextRecords below, char separator) {
  const auto is_numbered = [&](const TextRecord& other) {
    return other.quotes[0] == '"' && parse_integer(other[0]) && other.width == row.width + 1;
  };
  return (separator == kBlanks || separator == '\t') && row.quotes[0] == '"' &&
         !parse_integer(row[0]) && !below.empty() && is_numbered(below[0]);
}

/// Of the first row. Unlike in a table, one that is all text is an edge unless more speaks for it.
bool is_header(TextRecords rows, char separator) {
  const TextRecord& row = rows[0];
  const TextRecords below = rows.subspan(1);
  if (row.width < 2) return false;
  if (lacks_name_of_row_numbers(row, below, separator)) return true;
  // Only a title has "from" and "to" among other words.
  if (find_named_ends(row.filled())) {
    return separator != kBlanks || ((below.empty() || row.width == usual_width(below).fields) &&
                                    !is_title_in_prose(row.filled()));
  }
  if (below.empty() || row.width != below[0].width) return false;
  if (row[0].empty() && row.width > 2) return true;
  if (recurs(row, below)) return false;
  // Ids may mix numbers with names, so one name among the numbers leaves the row an edge.
  const bool heads_numbers =
      !is_numeric(row[0]) && !is_numeric(row[1]) &&
      judge_first_row(top_of(rows), is_numeric, is_missing) == FirstRow::sure_header;
  return heads_numbers || has_paired_names(row, below[0]);
}

/// The column in which a first row that is like no edge has a word such as NA above numbers.
std::optional<std::size_t> find_null_above_numbers(TextRecords rows) {
  if (rows.size() < 2 || rows[0].width < 2 || rows[0].width != rows[1].width) return std::nullopt;
  const TextRecord& row = rows[0];
  if (std::ranges::any_of(row.all(), is_numeric) || recurs(row, rows.subspan(1)))
    return std::nullopt;
  for (std::size_t column = 0; column < row.width; ++column) {
    const auto has_number = [&](const TextRecord& other) { return is_numeric(other[column]); };
    if (is_missing(row[column]) && std::ranges::all_of(top_of(rows).subspan(1), has_number))
      return column;
  }
  return std::nullopt;
}

/// That word, unless more shows that the first row is a header.
std::string_view doubtful_name(TextRecords rows, char separator,
                               const GraphImportOptions& options) {
  const auto column = find_null_above_numbers(rows);
  if (!column || options.header || is_header(rows, separator)) return {};
  // R quotes the name of a column, and never a missing value.
  const bool is_quoted = rows[0].is_quoted(*column) && !rows[1].is_quoted(*column);
  return is_quoted || rows[0][*column] == options.weight_column ? "" : rows[0][*column];
}

/// How many rows stand above the edges, and whether the last of those is a header.
std::pair<std::size_t, bool> find_headings(TextRecords rows, char separator,
                                           std::optional<bool> header) {
  if (header == false) return {0, false};
  const std::size_t width = usual_width(rows).fields;
  const auto is_title = [&](const TextRecord& row) {
    return row.width < 2 || (separator == kBlanks && row.width != width);
  };
  // A title may happen to be as wide as the edges, but two such lines are edges.
  std::size_t like_edges = 0;
  for (std::size_t at = 0; at < std::min<std::size_t>(rows.size(), kMostTitles) && like_edges < 2;
       ++at) {
    if (is_header(rows.subspan(at), separator)) return {at + 1, true};
    if (!is_title(rows[at]) && rows[at].width == width) {
      like_edges += recurs(rows[at], rows.subspan(at + 1)) ? 2 : 1;
    }
  }
  std::size_t titles = 0;
  while (titles + 1 < rows.size() && is_title(rows[titles]) &&
         (rows[titles].width < 2 || !recurs(rows[titles], rows.subspan(titles + 1)))) {
    ++titles;
  }
  if (!header && !find_null_above_numbers(rows.subspan(titles))) return {titles, false};
  return {std::min(titles + 1, rows.size()), true};
}

/// A few names among numbers are more likely mistakes, and are reported as such.
bool has_names(TextRecords rows, const EdgeColumns& ends) {
  std::size_t names = 0;
  std::size_t numbers = 0;
  Tokeniser tokeniser(Syntax::numbers);
  for (const TextRecord& row : rows) {
    // A file of numbers may change its separator from line to line.
    const TextRecord& words = tokeniser.split_any(row[ends.source]);
    if ((is_numeric(words[0]) && is_numeric(words[1])) ||
        (is_numeric(row[ends.source]) && is_numeric(tokeniser.split_any(row[ends.target])[0]))) {
      ++numbers;
    } else if (row.width >= 2 && (is_word(row[ends.source]) || is_word(row[ends.target]))) {
      ++names;
    }
  }
  return names > numbers || (names > kMostTitles && 10 * names >= numbers);
}

/// The first lines, as they read with one choice of comments.
EdgeDialect dialect_with(const CommentMarks& comments, const LineReader& lines,
                         const GraphImportOptions& options) {
  const std::vector<std::string_view> text = lines.first_lines();
  const char separator =
      options.separator ? *options.separator : find_edge_separator(text, comments);
  EdgeDialect dialect{.sample = sample_edges(text, separator, comments), .separator = separator};
  const auto take_comment_above = [&](const TextRecord& edge) {
    if (edge.line == 1) return false;
    const std::string_view line = text[edge.line - 2];
    const Comment comment{edge.line - 1,
                          std::string(comments.comment_in(line, separator).value_or("")),
                          CommentMarks::mark_of_name(line) != 0};
    dialect.header = header_in_comment(comment, separator, edge.width, options, lines);
    if (!dialect.header.empty()) dialect.first_edge_line = edge.line;
    return !dialect.header.empty();
  };

  const TextRecords rows = dialect.sample.rows();
  auto [headings, has_header] = find_headings(rows, separator, options.header);
  // A header that does not show itself may be the comment, and the line below it an edge.
  dialect.header_is_comment =
      has_header && headings == 1 && !is_header(rows, separator) && take_comment_above(rows[0]);
  if (dialect.header_is_comment) headings = 0;
  dialect.edges = rows.subspan(headings);
  if (headings > 0) dialect.first_edge_line = rows[headings - 1].line + 1;
  if (has_header && headings > 0) {
    if (lacks_name_of_row_numbers(rows[headings - 1], dialect.edges, separator))
      dialect.header.emplace_back();
    for (const std::string_view name : rows[headings - 1].filled())
      dialect.header.emplace_back(name);
    dialect.null_in_header = doubtful_name(rows.subspan(headings - 1), separator, options);
  }
  if (!has_header && !dialect.edges.empty()) take_comment_above(dialect.edges[0]);
  return dialect;
}

/// Allows the marks that vertices have in other places than a line's start, where no comment is.
/// `all` takes no line for a comment that could hold names, and `plain` takes every such line.
void find_marks_of_names(const EdgeDialect& all, const EdgeDialect& plain,
                         const GraphImportOptions& options, CommentMarks& comments) {
  const EdgeColumns ends = choose_ends(views_of(plain.header), options);
  const std::size_t later = std::max(ends.source, ends.target);
  const std::size_t width = usual_width(all.edges).fields;
  for (const char mark : {'#', '%', '/'}) {
    std::size_t signs = plain.edges.empty() ? 1 : 0;
    for (const TextRecord& row : all.edges) {
      if (row.width != width || CommentMarks::mark_of_name(row[later]) != mark) continue;
      // One line like "#nodes #edges" proves nothing.
      signs += CommentMarks::mark_of_name(row[0]) == 0 ? 2 : 1;
    }
    if (signs >= 2) comments.allow_in_names(mark);
  }
}

EdgeDialect settle_comments(const LineReader& lines, const GraphImportOptions& options,
                            CommentMarks& comments) {
  EdgeDialect plain = dialect_with(comments, lines, options);
  const bool has_marks = lines.start().find_first_of("#%/") != std::string_view::npos;
  if (!has_marks || comments.are_given() || options.ids == IdKind::integer) return plain;
  CommentMarks fewest = comments;
  for (const char mark : {'#', '%', '/'}) fewest.allow_in_names(mark);
  EdgeDialect all = dialect_with(fewest, lines, options);
  CommentMarks found = comments;
  find_marks_of_names(all, plain, options, found);
  EdgeDialect settled = dialect_with(found, lines, options);
  // Among numbers, "#a #b" is no more than a remark.
  if (options.ids == IdKind::automatic && !plain.edges.empty() &&
      !has_names(settled.edges, choose_ends(views_of(plain.header), options))) {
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
  EdgeDialect dialect = settle_comments(lines, options, comments);
  const TextRecords edges = dialect.edges;
  const EdgeColumns ends = choose_ends(views_of(dialect.header), options);
  if (options.ids == IdKind::integer ||
      (options.ids == IdKind::automatic && !has_names(edges, ends))) {
    dialect.ids = IdKind::integer;
    if (std::max(ends.source, ends.target) <= 1 && !dialect.header_is_comment) return std::nullopt;
    return dialect;
  }
  dialect.first_edge_is_odd = dialect.header.empty() && !options.header && edges.size() > 2 &&
                              !recurs(edges[0], edges.subspan(1));
  return dialect;
}

}  // namespace pmgpu::detail
