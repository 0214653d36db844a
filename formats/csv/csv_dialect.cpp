#include "formats/csv/csv_dialect.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/text/cell_values.hpp"
#include "formats/text/quoting.hpp"
#include "formats/text/sample.hpp"
#include "table/storage/layout.hpp"

namespace pmgpu::detail {
namespace {

bool has_value(const TextRecord& row) { return std::ranges::any_of(row.all(), looks_like_a_value); }

Lookahead start_of_table(const LineReader& lines) {
  const Lookahead start = lines.look_ahead(256_KiB);
  const auto ends = std::ranges::count(start.text, '\n') + std::ranges::count(start.text, '\r');
  return ends < 64 ? lines.look_ahead(4_MiB) : start;
}

/// Excel's `sep=;` line.
std::optional<char> take_declared_separator(LineReader& lines) {
  const std::string_view text = lines.look_ahead(4_KiB).text;
  const std::size_t end = find_end(text, 0);
  std::string line = to_lower(text.substr(0, std::min<std::size_t>(end, 8)));
  std::erase(line, '"');
  if (end == text.size() || line.size() != 5 || !line.starts_with("sep=")) return std::nullopt;
  lines.next();
  return line.back();
}

char find_table_separator(Lookahead start) {
  const auto sample_with = [&](char separator) { return Sample(start, separator); };
  if (const auto mark = choose_separator("\t;|,", Parting::evenly, sample_with)) return *mark;
  // Blanks may just as well be inside the cells of one column.
  const Sample words = sample_with(kBlanks);
  const Sample whole = sample_with(kNoSeparator);
  const Width usual = usual_width(words.rows());
  const bool are_columns = usual.fields > 1 && usual.rows == words.rows().size() &&
                           usual.rows > 1 && has_value(words.rows().back()) &&
                           (whole.rows().empty() || !has_value(whole.rows().back()));
  return are_columns ? kBlanks : ',';
}

/// Tells the titles, the header and the rows apart.
class DialectFinder {
 public:
  DialectFinder(TextRecords rows, char separator, const CsvOptions& options,
                const LineReader& lines)
      : rows_(rows),
        options_(options),
        lines_(lines),
        dialect_{.separator = separator},
        usual_cells_(usual_width(rows, Syntax::table, separator).fields) {
    for (const TextRecord& row : rows) {
      if (row.size == usual_cells_ || row.width == usual_cells_)
        width_ = std::max<std::size_t>(width_, row.width);
    }
  }

  CsvDialect find() {
    std::size_t first = 0;
    while (!options_.skip_rows && first + 1 < rows_.size() && is_above_the_table(first)) ++first;
    const TextRecord& row = rows_[first];
    if (first > 0 && options_.header != false) require_plain_title(first);
    const bool has_header = options_.header ? *options_.header : guess_header(first);
    if (first > 0) {
      dialect_.warnings.push_back(fmt::format(
          "what stands above line {} was skipped as a title; --skip-rows 0 keeps it", row.line));
    }
    dialect_.first_data_line = row.line + (has_header ? 1 : 0);
    dialect_.needed_columns =
        has_header ? row.width : std::clamp<std::size_t>(width_, row.width, row.size);
    if (dialect_.needed_columns > tables::kMostColumns) {
      lines_.refuse_line(row.line, fmt::format("it has more cells than the limit of {} columns",
                                               tables::kMostColumns));
    }
    dialect_.columns = std::min<std::size_t>(dialect_.separator == kBlanks ? row.width : row.size,
                                             tables::kMostColumns);
    if (has_header) take_header(row);
    return std::move(dialect_);
  }

 private:
  void take_header(const TextRecord& row) {
    for (std::size_t at = 0; at < dialect_.columns; ++at) {
      dialect_.header.emplace_back(row.is_quoted(at) ? without_formula_guard(row[at]) : row[at]);
      dialect_.are_names_quoted.push_back(row.is_quoted(at));
    }
    dialect_.quoting = quoting_of(row);
    // As NumPy's savetxt writes it.
    if (!row.is_quoted(0) && row[0].starts_with("# ") && !row[0].starts_with("# of "))
      dialect_.header[0].erase(0, 2);
  }

  [[nodiscard]] FirstRow judge(std::size_t first) const {
    return judge_first_row(rows_.subspan(first), looks_like_a_value);
  }

  [[nodiscard]] bool is_title(const TextRecord& row) const {
    if (row.width >= width_) return false;
    const std::size_t filled = row.size - std::ranges::count(row.all(), "");
    return row.size != usual_cells_ || filled <= std::max<std::size_t>(1, width_ / 2);
  }

  [[nodiscard]] bool is_above_the_table(std::size_t number) const {
    const TextRecord& row = rows_[number];
    const bool is_full_width = row.size == std::max<std::size_t>(usual_cells_, 1);
    const bool is_comment = starts_with_hash(row) && row[0].size() > 1;
    if (options_.header == false && (is_full_width || options_.pad_rows)) {
      if (has_value(row) || !(starts_prose(row) || is_title(row))) return false;
      // Words above values are no row of them.
      if (starts_prose(row) && has_value(rows_.back())) return true;
      lines_.refuse_line(row.line,
                         "it could be a row, or a title or comment; pass --skip-rows with the "
                         "number of lines above the first row, which may be 0");
    }
    return is_title(row) || (is_comment && (!is_full_width || is_remark(number)));
  }

  /// Of a line that starts with # and has the cells of a row. It may be the header, or a row.
  [[nodiscard]] bool is_remark(std::size_t number) const {
    const TextRecord& row = rows_[number];
    const TextRecords below = rows_.subspan(number + 1);
    const auto plain = std::ranges::find_if_not(below, starts_with_hash);
    if (plain == below.end()) return false;
    const bool is_prose = starts_prose(row) && !has_value(row);
    if (plain == below.begin()) {
      // One that stands above the header is none itself.
      return !has_value(*plain) &&
             ((is_prose && row.size == 1) || judge(number + 1) >= FirstRow::header);
    }
    return is_prose || std::any_of(below.begin(), plain,
                                   [&](const TextRecord& each) { return each.size != row.size; });
  }

  /// What was taken for a title might be the header, of rows that have more cells than it.
  void require_plain_title(std::size_t first) const {
    const TextRecord& title = rows_[first - 1];
    const TextRecord& row = rows_[first];
    const FirstRow verdict = judge(first);
    const bool stands_apart = title.width + 1 < row.width || title.line + 1 < row.line;
    const bool header_follows = verdict == FirstRow::all_text || options_.header == true;
    if (starts_with_hash(title) || verdict >= FirstRow::header || (stands_apart && header_follows))
      return;
    lines_.refuse_line(title.line,
                       fmt::format("it has fewer cells than line {}, and could be a title or the "
                                   "header; pass --skip-rows {} if it is a title, and otherwise "
                                   "name each column in it, or pass --separator none for a single "
                                   "column",
                                   row.line, row.line - 1));
  }

  bool guess_header(std::size_t first) {
    const FirstRow verdict = judge(first);
    const std::uint64_t line = rows_[first].line;
    if (verdict >= FirstRow::all_text) return true;
    if (verdict == FirstRow::unclear) {
      lines_.refuse_line(line,
                         "it could be a header or a row of data; pass --header yes or --header no");
    }
    dialect_.warnings.push_back(fmt::format(
        "line {} looks like data, so the file was read without a header; --header yes makes it one",
        line));
    return false;
  }

  TextRecords rows_;
  const CsvOptions& options_;
  const LineReader& lines_;
  CsvDialect dialect_;
  std::size_t usual_cells_;
  std::size_t width_ = 0;  // without the empty columns at the end
};

}  // namespace

CsvDialect find_csv_dialect(LineReader& lines, const CsvOptions& options) {
  lines.allow_long_lines();
  for (std::uint64_t left = options.skip_rows.value_or(0); left > 0 && lines.next();) --left;
  const std::optional<char> declared = take_declared_separator(lines);
  const Lookahead start = start_of_table(lines);
  const std::optional<char> named = options.separator ? options.separator : declared;
  const char separator = named ? *named : find_table_separator(start);
  const Sample sample(start, separator, lines.number() + 1);
  if (sample.rows().empty()) {
    sample.tokeniser().refuse_fault(lines);
    fail(Errc::bad_input, "{} has no header and no row{}", quote(lines.name()),
         start.is_all ? "" : " in its first 4 MiB");
  }
  return DialectFinder(sample.rows(), separator, options, lines).find();
}

bool starts_prose(const TextRecord& row) {
  return !row.is_quoted(0) && (row[0].starts_with("# ") || row[0].starts_with("##"));
}

std::vector<std::string> column_names(const CsvDialect& dialect,
                                      std::vector<std::string>& warnings) {
  std::vector<std::string> names = dialect.header;
  names.resize(dialect.columns);
  const std::set<std::string> written(names.begin(), names.end());
  std::set<std::string> taken;
  for (std::size_t column = 0; column < names.size(); ++column) {
    std::string& name = names[column];
    if (!name.empty() && taken.insert(name).second) continue;
    const std::string own = name;
    name = fmt::format("{}{}", own.empty() ? "column" : own + '_', column + 1);
    while (written.contains(name) || !taken.insert(name).second) name += '_';
    if (!own.empty()) {
      warnings.push_back(fmt::format("{} names two columns, so column {} is called {}", quote(own),
                                     column + 1, quote(name)));
    }
  }
  return names;
}

}  // namespace pmgpu::detail
