#include "formats/text/sample.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace pmgpu::detail {
namespace {

constexpr std::size_t kMostRows = 1000;

bool is_empty_row(const TextRecord& row) { return row.width == 0; }

/// Whether it has quotes, and all of them enclose fields.
bool has_sound_quotes(TextRecords rows) {
  bool has_quoted = false;
  for (const TextRecord& row : rows) {
    for (std::size_t at = 0; at < row.size; ++at) {
      if (!row.is_quoted(at) && row[at].find('"') != std::string_view::npos) return false;
      has_quoted = has_quoted || row.is_quoted(at);
    }
  }
  return has_quoted;
}

/// 0 if the sample is not parted as it should be; otherwise, more is better.
std::size_t fit_of(const Sample& sample, Parting parting) {
  const TextRecords rows = sample.rows();
  if (parting == Parting::evenly) {
    const Width usual = usual_width(rows, Syntax::table, sample.tokeniser().separator());
    return usual.fields < 2 ? 0 : usual.rows + (has_sound_quotes(rows) ? kMostRows : 0);
  }
  if (parting == Parting::most_rows) {
    const auto whole = std::ranges::count(rows, 1U, &TextRecord::width);
    return !rows.empty() && 2 * whole <= std::ssize(rows) ? 1 : 0;
  }
  const std::uint64_t whole = std::ranges::count(rows, 1U, &TextRecord::size);
  return 10 * whole < sample.tokeniser().line() - 1 ? 1 : 0;
}

/// As a name such as "2024" is.
bool is_quoted_above_bare(TextRecords rows, std::size_t column) {
  if (!rows[0].is_quoted(column) || rows[0][column].find_first_of(", ") != std::string_view::npos)
    return false;
  return std::ranges::any_of(rows.subspan(1), [&](const TextRecord& row) {
    return !row.is_quoted(column) && !row[column].empty() && !is_null_among_values(row[column]);
  });
}

/// What the first row is by a column in which it has text.
FirstRow judge_text_above(TextRecords below, std::size_t column,
                          bool (*is_value)(std::string_view)) {
  std::size_t values = 0;
  std::size_t texts = 0;
  for (const TextRecord& row : below) {
    if (!is_null_anywhere(row[column], {})) ++(is_value(row[column]) ? values : texts);
  }
  if (values <= texts) return FirstRow::all_text;
  return values == below.size() ? FirstRow::sure_header : FirstRow::header;
}

}  // namespace

Sample::Sample(Lookahead start, char separator, std::uint64_t first_line)
    : tokeniser_(Syntax::table, first_line) {
  tokeniser_.split_text(start.text, separator, start.is_all);
  std::erase_if(tokeniser_.records(), is_empty_row);
  tokeniser_.records().resize(std::min(rows().size(), kMostRows));
}

Sample::Sample(std::vector<std::string> lines, char separator)
    : lines_(std::move(lines)), tokeniser_(Syntax::names) {
  tokeniser_.split_lines(views_of(lines_), separator);
  std::erase_if(tokeniser_.records(), is_empty_row);
}

Width usual_width(TextRecords rows, Syntax syntax, char separator) {
  const bool is_table = syntax == Syntax::table;
  const bool padded = is_table && separator != kBlanks;
  const auto fields_in = [&](const TextRecord& row) { return padded ? row.size : row.width; };
  std::map<std::size_t, std::size_t> counts;
  Width usual;
  for (const TextRecord& row : rows) {
    if (is_table && row.size == 1 && starts_with_hash(row)) continue;
    const Width width{fields_in(row), ++counts[fields_in(row)]};
    const bool wins_a_tie = !is_table || width.fields > usual.fields;
    if (width.rows > usual.rows || (width.rows == usual.rows && wins_a_tie)) usual = width;
  }
  if (!is_table || usual.fields != 1) return usual;
  // A few rows of several fields are a table, even under more lines of title.
  Width wide{fields_in(rows.back()), counts[fields_in(rows.back())]};
  if (wide.rows < 2 || 2 * wide.rows < usual.rows) return usual;
  for (const auto& [fields, count] : counts) {
    if (fields > wide.fields && count >= wide.rows) wide = {fields, count};
  }
  return wide;
}

std::optional<char> choose_separator(std::string_view marks, Parting parting,
                                     const std::function<Sample(char)>& sample_with) {
  std::optional<char> best;
  std::size_t best_fit = 0;
  for (const char mark : marks) {
    const std::size_t fit = fit_of(sample_with(mark), parting);
    if (fit > 0 && parting != Parting::evenly) return mark;
    if (fit > best_fit) std::tie(best, best_fit) = std::pair(mark, fit);
  }
  return best;
}

FirstRow judge_first_row(TextRecords rows, bool (*is_value)(std::string_view),
                         bool (*is_null)(std::string_view)) {
  const TextRecord& top = rows[0];
  FirstRow best = FirstRow::all_text;
  bool has_values = false;
  bool has_texts = false;
  bool counts_up = top.size > 1;  // as pandas names columns
  for (std::size_t column = 0; column < top.size && best != FirstRow::sure_header; ++column) {
    const std::string_view text = top[column];
    counts_up = counts_up && text == std::to_string(column);
    if (is_null_anywhere(text, {}) || is_null(text)) continue;
    if (is_value(text)) {
      has_values = true;
      if (is_quoted_above_bare(rows, column)) best = FirstRow::header;
    } else {
      has_texts = true;
      best = std::max(best, judge_text_above(rows.subspan(1), column, is_value));
    }
  }
  if (best >= FirstRow::header || !has_values) return best;
  return !has_texts && !counts_up && !top[0].empty() ? FirstRow::data : FirstRow::unclear;
}

}  // namespace pmgpu::detail
