#include "formats/csv/csv_dialect.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/text/cell_values.hpp"
#include "formats/text/csv_records.hpp"
#include "formats/text/fields.hpp"
#include "formats/text/quoting.hpp"
#include "table/storage/layout.hpp"

namespace pmgpu::detail {
namespace {

using CsvCells = std::span<const CsvCell>;

/// The first rows that are not empty, under one separator.
class CsvSample {
 public:
  CsvSample(std::string_view text, bool is_all, char separator, std::uint64_t first_line)
      : splitter_(separator, first_line) {
    constexpr std::size_t kMostRows = 1000;
    splitter_.split(text, is_all);
    std::erase_if(rows(), [](const CsvRecord& row) { return row.filled == 0; });
    rows().resize(std::min(rows().size(), kMostRows));
    std::map<std::size_t, std::size_t> counts;
    for (const CsvRecord& row : rows()) {
      if (row.cells > 1 || !is_comment(row))
        ++counts[separator == kBlanks ? row.filled : row.cells];
    }
    for (const auto& [cells, count] : counts) {
      // A few rows of several cells are a table, even under more lines of title.
      if (count >= agreeing || (usual_cells == 1 && cells == rows().back().cells &&
                                2 * count >= agreeing && count > 1)) {
        std::tie(usual_cells, agreeing) = std::pair(cells, count);
      }
    }
    for (const CsvRecord& row : rows()) {
      if (row.cells == usual_cells || row.filled == usual_cells)
        width = std::max<std::size_t>(width, row.filled);
    }
  }

  std::vector<CsvRecord>& rows() { return splitter_.records(); }
  [[nodiscard]] const CsvSplitter& splitter() const { return splitter_; }
  [[nodiscard]] CsvCells cells(const CsvRecord& row) const { return splitter_.cells(row); }
  [[nodiscard]] bool is_comment(const CsvRecord& row) const {
    return !cells(row)[0].is_quoted && cells(row)[0].text.starts_with('#');
  }

  /// Whether it has quotes, and all of them enclose cells.
  bool has_sound_quotes() {
    bool has_quoted = false;
    for (const CsvRecord& row : rows()) {
      for (const CsvCell cell : cells(row)) {
        if (!cell.is_quoted && cell.text.find('"') != cell.text.npos) return false;
        has_quoted = has_quoted || cell.is_quoted;
      }
    }
    return has_quoted;
  }

  [[nodiscard]] bool is_title(const CsvRecord& row) const {
    if (row.filled >= width) return false;
    const CsvCells all = cells(row);
    const auto filled = static_cast<std::size_t>(
        std::count_if(all.begin(), all.end(), [](auto cell) { return !cell.text.empty(); }));
    return row.cells != usual_cells || filled <= std::max<std::size_t>(1, width / 2);
  }

  std::size_t usual_cells = 0;
  std::size_t agreeing = 0;
  std::size_t width = 0;  // without the empty columns at the end

 private:
  CsvSplitter splitter_;
};

bool has_value(CsvCells cells) {
  return std::any_of(cells.begin(), cells.end(),
                     [](auto cell) { return looks_like_a_value(cell.text); });
}

char find_separator(std::string_view text, bool is_all) {
  char best = ',';
  std::pair<bool, std::size_t> best_fit{false, 0};
  for (const char separator : {'\t', ';', '|', ','}) {
    CsvSample sample(text, is_all, separator, 1);
    const std::pair fit(sample.has_sound_quotes(), sample.agreeing);
    if (sample.usual_cells < 2 || fit <= best_fit) continue;
    std::tie(best, best_fit) = std::pair(separator, fit);
  }
  if (best_fit.second > 0) return best;
  CsvSample blanks(text, is_all, kBlanks, 1);
  CsvSample whole(text, is_all, kNoSeparator, 1);
  const bool are_columns = blanks.usual_cells > 1 && blanks.agreeing == blanks.rows().size() &&
                           blanks.agreeing > 1 && has_value(blanks.cells(blanks.rows().back())) &&
                           (whole.rows().empty() || !has_value(whole.cells(whole.rows().back())));
  return are_columns ? kBlanks : ',';
}

enum class FirstRow : std::uint8_t {
  header,  ///< text stands above values
  all_text,
  data,
  unclear,
};

/// As a name such as "2024" is.
bool is_quoted_above_bare(CsvSample& sample, std::size_t first, std::size_t column) {
  const CsvCell top = sample.cells(sample.rows()[first])[column];
  if (!top.is_quoted || top.text.find_first_of(", ") != top.text.npos) return false;
  const auto below = std::span(sample.rows()).subspan(first + 1);
  return std::any_of(below.begin(), below.end(), [&](const CsvRecord& row) {
    const CsvCell cell = column < row.cells ? sample.cells(row)[column] : CsvCell{};
    return !cell.is_quoted && !cell.text.empty() && !is_null_among_values(cell.text);
  });
}

FirstRow judge_first_row(CsvSample& sample, std::size_t first) {
  const CsvCells cells = sample.cells(sample.rows()[first]);
  std::size_t values = 0;
  std::size_t texts = 0;
  bool counts_up = cells.size() > 1;  // as pandas names columns
  for (std::size_t column = 0; column < cells.size(); ++column) {
    const std::string_view text = cells[column].text;
    counts_up = counts_up && text == std::to_string(column);
    if (is_null_anywhere(text, {}) || is_null_among_values(text)) continue;
    if (looks_like_a_value(text)) {
      if (is_quoted_above_bare(sample, first, column)) return FirstRow::header;
      ++values;
      continue;
    }
    ++texts;
    std::ptrdiff_t lead_of_values = 0;
    for (const CsvRecord& row : std::span(sample.rows()).subspan(first + 1)) {
      if (column < row.cells && !is_null_anywhere(sample.cells(row)[column].text, {})) {
        lead_of_values += looks_like_a_value(sample.cells(row)[column].text) ? 1 : -1;
      }
    }
    if (lead_of_values > 0) return FirstRow::header;
  }
  if (values == 0) return FirstRow::all_text;
  return texts == 0 && !counts_up && !cells[0].text.empty() ? FirstRow::data : FirstRow::unclear;
}

class DialectFinder {
 public:
  DialectFinder(const CsvOptions& options, const std::string& file)
      : options_(options), file_(file) {}

  CsvDialect find(std::string_view text, bool is_all) {
    dialect_.skipped_lines = options_.skip_rows.value_or(0);
    const std::optional<char> declared = take_declaration(text);
    dialect_.separator = options_.separator ? *options_.separator : declared.value_or(kNoSeparator);
    if (!options_.separator && !declared) dialect_.separator = find_separator(text, is_all);
    CsvSample sample(text, is_all, dialect_.separator, dialect_.skipped_lines + 1);
    if (sample.rows().empty()) {
      if (!sample.splitter().fault().empty())
        refuse_csv_line(file_, sample.splitter().line(), sample.splitter().fault());
      fail(Errc::bad_input, "{} has no header and no row{}", quote(file_),
           is_all ? "" : " in its first 4 MiB");
    }

    const std::size_t first = options_.skip_rows ? 0 : count_titles(sample);
    const CsvRecord row = sample.rows()[first];
    if (first > 0 && options_.header != false) require_plain_title(sample, first);
    const bool has_header = options_.header ? *options_.header : guess_header(sample, first);
    if (first > 0) {
      dialect_.warnings.push_back(fmt::format(
          "what stands above line {} was skipped as a title; --skip-rows 0 keeps it", row.line));
    }
    dialect_.first_data_line = row.line + (has_header ? 1 : 0);
    dialect_.needed_columns =
        has_header
            ? row.filled
            : std::max<std::size_t>(row.filled, std::min<std::size_t>(sample.width, row.cells));
    dialect_.columns = dialect_.separator == kBlanks ? row.filled : row.cells;
    if (dialect_.needed_columns > tables::kMostColumns) {
      refuse_csv_line(
          file_, row.line,
          fmt::format("it has more cells than the limit of {} columns", tables::kMostColumns));
    }
    dialect_.columns = std::min(dialect_.columns, tables::kMostColumns);
    if (!has_header) return std::move(dialect_);
    for (const CsvCell cell : sample.cells(row).first(dialect_.columns)) {
      dialect_.header.emplace_back(cell.is_quoted ? without_formula_guard(cell.text) : cell.text);
      dialect_.are_names_quoted.push_back(cell.is_quoted);
    }
    dialect_.quoting = quoting_of(sample.cells(row));
    // As NumPy's savetxt writes it.
    if (dialect_.header[0].starts_with("# ") && !sample.cells(row)[0].is_quoted &&
        !dialect_.header[0].starts_with("# of ")) {
      dialect_.header[0].erase(0, 2);
    }
    return std::move(dialect_);
  }

 private:
  /// Excel's `sep=;` line.
  std::optional<char> take_declaration(std::string_view& text) {
    const std::size_t end = text.find_first_of("\r\n");
    std::string line = to_lower(text.substr(0, std::min<std::size_t>(end, 8)));
    std::erase(line, '"');
    if (end == text.npos || line.size() != 5 || !line.starts_with("sep=")) return std::nullopt;
    text.remove_prefix(end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
    ++dialect_.skipped_lines;
    return line.back();
  }

  std::size_t count_titles(CsvSample& sample) const {
    const auto& rows = sample.rows();
    std::size_t first = 0;
    while (first + 1 < rows.size() && is_above_the_table(sample, first)) ++first;
    return first;
  }

  bool is_above_the_table(CsvSample& sample, std::size_t number) const {
    const CsvRecord& row = sample.rows()[number];
    const CsvCells cells = sample.cells(row);
    const bool is_full_width = row.cells == std::max<std::size_t>(sample.usual_cells, 1);
    const bool is_comment = sample.is_comment(row) && cells[0].text.size() > 1;
    if (options_.header == false && (is_full_width || options_.pad_rows)) {
      if (is_comment && starts_prose(cells[0])) {
        // Words above values are no row of them.
        if (has_value(cells)) return false;
        if (has_value(sample.cells(sample.rows().back()))) return true;
      } else if (!sample.is_title(row) || has_value(cells)) {
        return false;
      }
      refuse_csv_line(file_, row.line,
                      "it could be a row, or a title or comment; pass --skip-rows with the number "
                      "of lines above the first row, which may be 0");
    }
    if (!is_comment) return sample.is_title(row);
    return !is_full_width || sample.is_title(row) || is_remark(sample, number);
  }

  /// Of a line that starts with # and has the cells of a row. It may be the header, or a row.
  static bool is_remark(CsvSample& sample, std::size_t number) {
    const auto below = std::span(sample.rows()).subspan(number + 1);
    const CsvRecord& row = sample.rows()[number];
    const auto plain = std::find_if(below.begin(), below.end(), [&](const CsvRecord& each) {
      return !sample.is_comment(each);
    });
    if (plain == below.end()) return false;
    const bool is_prose = starts_prose(sample.cells(row)[0]) && !has_value(sample.cells(row));
    if (plain == below.begin()) {
      // One that stands above the header is none itself.
      return (is_prose && row.cells == 1 && !has_value(sample.cells(*plain))) ||
             (below.size() > 1 && !has_value(sample.cells(*plain)) &&
              judge_first_row(sample, number + 1) == FirstRow::header);
    }
    return is_prose || std::any_of(below.begin(), plain,
                                   [&](const CsvRecord& each) { return each.cells != row.cells; });
  }

  /// What was taken for a title might be the header, of rows that have more cells than it.
  void require_plain_title(CsvSample& sample, std::size_t first) const {
    const CsvRecord& title = sample.rows()[first - 1];
    const CsvRecord& row = sample.rows()[first];
    const FirstRow verdict = judge_first_row(sample, first);
    const bool stands_apart = title.filled + 1 < row.filled || title.line + 1 < row.line;
    const bool header_follows = verdict == FirstRow::all_text || options_.header == true;
    if (sample.is_comment(title) || verdict == FirstRow::header || (stands_apart && header_follows))
      return;
    refuse_csv_line(file_, title.line,
                    fmt::format("it has fewer cells than line {}, and could be a title or the "
                                "header; pass --skip-rows {} if it "
                                "is a title, and otherwise name each column in it, or pass "
                                "--separator none for a single column",
                                row.line, row.line - 1));
  }

  bool guess_header(CsvSample& sample, std::size_t first) {
    const FirstRow verdict = judge_first_row(sample, first);
    const std::uint64_t line = sample.rows()[first].line;
    if (verdict == FirstRow::header || verdict == FirstRow::all_text) return true;
    if (verdict == FirstRow::unclear) {
      refuse_csv_line(file_, line,
                      "it could be a header or a row of data; pass --header yes or --header no");
    }
    dialect_.warnings.push_back(fmt::format(
        "line {} looks like data, so the file was read without a header; --header yes makes it one",
        line));
    return false;
  }

  const CsvOptions& options_;
  const std::string& file_;
  CsvDialect dialect_;
};

}  // namespace

CsvDialect find_csv_dialect(std::string_view start, bool is_all, const CsvOptions& options,
                            const std::string& file) {
  return DialectFinder(options, file).find(start, is_all);
}

bool starts_prose(CsvCell first) {
  return !first.is_quoted && (first.text.starts_with("# ") || first.text.starts_with("##"));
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

void refuse_csv_line(const std::string& file, std::uint64_t line, std::string_view cause) {
  fail(Errc::bad_input, "{}, line {}: {}", quote(file), line, cause);
}

}  // namespace pmgpu::detail
