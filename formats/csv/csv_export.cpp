#include <algorithm>

#include <pmgpu/table_files.hpp>

#include "formats/csv/csv_quoting.hpp"
#include "formats/csv/csv_tally.hpp"
#include "formats/text/text_output.hpp"
#include "store/handles.hpp"
#include "table/storage/column_cursor.hpp"
#include "table/values/calendar.hpp"

namespace pmgpu {

using namespace detail;

namespace {

/// Writes cells so that CsvFile infers the types that they have.
class CsvExporter {
 public:
  CsvExporter(const tables::Layout& table, const std::filesystem::path& file)
      : table_(table), output_(file), null_column_(find_null_column()) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      cursors_.emplace_back(table, i);
      owes_exponent_.push_back(passes_for_decimals(i));
    }
  }

  void write(const Progress& progress) {
    write_header();
    std::vector<Value> cells(cursors_.size());
    for (std::uint64_t row = 0; row < table_.rows; ++row) {
      if (progress && row % tables::kBlockRows == 0) progress("writing", row, table_.rows);
      for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = cursors_[i].at(row);
      write_row(cells);
    }
    output_.finish();
  }

 private:
  /// Readers skip an empty row, so a row of nulls has NA in this column; if there can be one.
  [[nodiscard]] std::optional<std::size_t> find_null_column() const {
    const auto& all = table_.summaries;
    const auto is_full = [&](const auto& each) { return each.values == table_.rows; };
    if (std::any_of(all.begin(), all.end(), is_full)) return std::nullopt;
    const auto unfitness = [](const auto& each) {
      return std::pair(each.values == 0, each.type.is_string());
    };
    return std::min_element(
               all.begin(), all.end(),
               [&](const auto& a, const auto& b) { return unfitness(a) < unfitness(b); }) -
           all.begin();
  }

  /// Whether the column has that type, and `holds` for all its values.
  template <class Holds>
  bool are_all(std::size_t column, ColumnType type, const Holds& holds) {
    if (table_.columns[column].type != type) return false;
    for (std::uint64_t row = 0; row < table_.rows; ++row) {
      const Value value = cursors_[column].at(row);
      if (!tables::is_null(value) && !holds(value)) return false;
    }
    return true;
  }

  bool passes_for_decimals(std::size_t column) {
    return are_all(column, ColumnType::float64, [](const Value& value) {
      const auto number = read_number(format_value(value), '.');
      return !number || (number->is_exact && number->scale <= kMostGuessedDecimals);
    });
  }

  /// Other writers quote dates, and numbers with commas or blanks, without meaning text.
  bool quotes_leave_doubt(std::size_t column) {
    bool is_in_doubt = false;
    return are_all(column, ColumnType::string,
                   [&](const Value& value) {
                     const auto& text = std::get<std::string>(value);
                     is_in_doubt = is_in_doubt || text.find_first_of(", ") != text.npos ||
                                   tables::parse_moment(text);
                     return passes_for_a_value(text);
                   }) &&
           is_in_doubt;
  }

  /// See HeaderQuoting. One name stays bare if any can, or the file might seem to quote everything.
  void write_header() {
    std::vector<QuoteNeed> needs;
    const std::size_t none = cursors_.size();
    std::size_t bare = none;
    bool marks_text = null_column_ && table_.summaries[*null_column_].type.is_string();
    for (std::size_t i = 0; i < cursors_.size(); ++i) {
      needs.push_back(quote_need(table_.columns[i].name));
      if (needs[i] != QuoteNeed::sure && (bare == none || needs[i] > needs[bare])) bare = i;
      marks_text = marks_text || quotes_leave_doubt(i);
    }
    // With no value anywhere, only the header can show that text is quoted and NA is not.
    if (null_column_ && table_.summaries[*null_column_].values == 0) {
      marks_text = true;
      bare = none;
    }
    for (std::size_t i = 0; i < cursors_.size(); ++i) {
      if (i > 0) output_.text() += ',';
      const std::string& name = table_.columns[i].name;
      if (i == bare || (!marks_text && needs[i] != QuoteNeed::sure)) {
        output_.text() += name;
      } else {
        add_text(name, true);
      }
    }
    output_.end_line();
  }

  void write_row(const std::vector<Value>& cells) {
    const auto is_name = [](const Value& cell, const Column& column) {
      const auto* const text = std::get_if<std::string>(&cell);
      return text != nullptr && *text == column.name;
    };
    const bool is_like_header =
        std::equal(cells.begin(), cells.end(), table_.columns.begin(), is_name);
    const bool is_all_null = std::all_of(cells.begin(), cells.end(), tables::is_null);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (i > 0) output_.text() += ',';
      if (const auto* const text = std::get_if<std::string>(&cells[i])) {
        add_text(*text, is_like_header || i == null_column_ || passes_for_a_value(*text));
      } else if (!tables::is_null(cells[i])) {
        add_value(cells[i], i);
      } else if (is_all_null && i == null_column_) {
        output_.text() += "NA";
      }
    }
    output_.end_line();
  }

  void add_text(std::string_view text, bool must_quote) {
    std::string& line = output_.text();
    const std::size_t start = line.size();
    output_.add_name(text, ',');
    if (must_quote && line[start] != '"') line.insert(start, 1, '"').push_back('"');
  }

  void add_value(const Value& value, std::size_t column) {
    const std::string text = tables::format_cell(value, table_.summaries[column].type.is_float32());
    if (text == kNan) return add_text(text, true);
    output_.text() += text;
    if (!owes_exponent_[column]) return;
    output_.text() += "e0";
    owes_exponent_[column] = false;
  }

  const tables::Layout& table_;
  TextOutput output_;
  std::optional<std::size_t> null_column_;
  std::vector<tables::ColumnCursor> cursors_;
  std::vector<bool> owes_exponent_;  // one is enough to show that a column holds floats
};

}  // namespace

void export_csv(const Table& table, const std::filesystem::path& file, const Progress& progress) {
  CsvExporter(*Handles::state(table), file).write(progress);
}

}  // namespace pmgpu
