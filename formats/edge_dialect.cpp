#include "formats/edge_dialect.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "base/text.hpp"
#include "formats/cells.hpp"
#include "formats/edge_attributes.hpp"
#include "formats/edge_columns.hpp"
#include "formats/fields.hpp"
#include "formats/graph_input.hpp"

namespace pmgpu::detail {
namespace {

struct Row {
  std::uint64_t line = 0;
  std::vector<std::string> cells;  ///< but for empty ones at the end
  bool starts_quoted = false;

  [[nodiscard]] std::string_view at(std::size_t column) const {
    return column < cells.size() ? cells[column] : std::string_view();
  }
  [[nodiscard]] std::vector<std::string_view> views() const { return {cells.begin(), cells.end()}; }
};
using Rows = std::span<const Row>;

std::vector<Row> rows_of(const std::vector<std::string_view>& lines, char separator) {
  std::vector<Row> rows;
  Cells cells;
  EdgeAttributes attributes;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (comment_among_names(lines[at], separator)) continue;
    cells.split(attributes.simplify(lines[at]), separator);
    const auto filled = std::span(cells.fields()).first(filled_count(cells.fields()));
    if (!filled.empty())
      rows.push_back({at + 1, {filled.begin(), filled.end()}, lines[at].starts_with('"')});
  }
  return rows;
}

/// The commonest number of cells; of equals, the one that comes last.
std::size_t usual_width(Rows rows) {
  std::map<std::size_t, std::size_t> counts;
  std::size_t usual = 0;
  for (const Row& row : rows) {
    const std::size_t count = ++counts[row.cells.size()];
    if (count >= counts[usual]) usual = row.cells.size();
  }
  return usual;
}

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

char find_separator(const std::vector<std::string_view>& sample) {
  std::vector<std::string> masked(sample.size());
  std::ranges::transform(sample, masked.begin(), without_quoted_marks);
  const std::vector<std::string_view> lines(masked.begin(), masked.end());
  const auto splits = [](const Row& row) { return row.cells.size() >= 2; };
  const std::vector<Row> words = rows_of(lines, kBlanks);
  const auto is_two_names = [&, width = usual_width(words)](const Row& row) {
    return row.cells.size() == width && width >= 2 && !row.cells[0].ends_with('|') &&
           !row.cells[1].starts_with('|');
  };
  for (const char separator : {'\t', ';', ',', '|'}) {
    const std::vector<Row> rows = rows_of(lines, separator);
    // Names such as gi|4504 have bars of their own, and typed files mix tabs with spaces.
    const bool may_be_blanks =
        separator == '|' || (separator == '\t' && std::ranges::any_of(rows, [](const Row& row) {
                               return row.at(1).empty();
                             }));
    if (may_be_blanks && std::ranges::all_of(words, is_two_names)) continue;
    const auto split_rows = static_cast<std::size_t>(std::ranges::count_if(rows, splits));
    if (split_rows > 0 && 2 * split_rows >= rows.size()) return separator;
  }
  return kBlanks;
}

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
  if (const auto ends = find_named_ends(row.views())) return fits;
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

/// The comment just above the first edge, if it is as wide as that.
std::vector<std::string> header_in_comment(const std::vector<std::string_view>& lines,
                                           const Row& first_edge, char separator) {
  if (first_edge.line < 2 || first_edge.cells.size() < 3) return {};
  const auto comment = comment_among_names(lines[first_edge.line - 2], separator);
  const std::vector<Row> rows = rows_of({comment.value_or("")}, separator);
  const bool fits =
      !rows.empty() && rows[0].cells.size() == first_edge.cells.size() && separator != kBlanks;
  return fits ? rows[0].cells : std::vector<std::string>();
}

}  // namespace

std::optional<EdgeDialect> find_edge_dialect(const LineReader& lines,
                                             const GraphImportOptions& options) {
  const std::vector<std::string_view> sample = lines.first_lines();
  EdgeDialect dialect{.separator = options.separator ? *options.separator : find_separator(sample)};
  const std::vector<Row> rows = rows_of(sample, dialect.separator);
  const auto [headings, has_header] = find_headings(rows, dialect.separator, options.header);
  if (headings > 0) dialect.first_edge_line = rows[headings - 1].line + 1;
  const Rows edges = Rows(rows).subspan(headings);
  if (has_header && headings > 0) {
    dialect.header = rows[headings - 1].cells;
    if (lacks_name_of_row_numbers(rows[headings - 1], edges, dialect.separator)) {
      dialect.header.insert(dialect.header.begin(), "");
    }
  } else if (!edges.empty()) {
    dialect.header = header_in_comment(sample, edges[0], dialect.separator);
  }

  const std::vector<std::string_view> header(dialect.header.begin(), dialect.header.end());
  const EdgeColumns ends = choose_ends(header, options);
  if (options.ids == IdKind::integer ||
      (options.ids == IdKind::automatic && !has_names(edges, ends))) {
    dialect.ids = IdKind::integer;
    return std::max(ends.source, ends.target) > 1 ? std::optional(dialect) : std::nullopt;
  }
  dialect.first_edge_is_odd =
      header.empty() && !options.header && edges.size() > 2 && !recurs(edges[0], edges.subspan(1));
  return dialect;
}

}  // namespace pmgpu::detail
