#include <algorithm>

#include <pmgpu/table_files.hpp>

#include "formats/csv_cells.hpp"
#include "formats/text_output.hpp"
#include "store/handles.hpp"
#include "table/column_cursor.hpp"

namespace pmgpu {

using namespace detail;

namespace {

void add_csv_cell(TextOutput& output, const Value& value) {
  const auto* const text = std::get_if<std::string>(&value);
  if (text == nullptr) {
    output.text() += format_value(value);
    return;
  }
  std::string& line = output.text();
  const std::size_t start = line.size();
  output.add_name(*text, ',');
  // Quotes tell a reader that it is text.
  const bool may_mislead =
      is_null_anywhere(*text, {}) || is_null_among_values(*text) || looks_like_a_value(*text);
  if (may_mislead && line[start] != '"') line.insert(start, 1, '"').push_back('"');
}

}  // namespace

void export_csv(const Table& table, const std::filesystem::path& file, const Progress& progress) {
  TextOutput output(file);
  std::vector<tables::ColumnCursor> cursors;
  for (const Column& column : table.columns()) {
    if (!cursors.empty()) output.text() += ',';
    output.add_name(column.name, ',');
    cursors.emplace_back(*Handles::state(table), cursors.size());
  }
  output.end_line();

  std::vector<Value> cells(cursors.size());
  const auto is_blank = [](const Value& value) {
    return tables::is_null(value) || value == Value(std::string());
  };
  for (std::uint64_t row = 0; row < table.rows(); ++row) {
    if (progress && row % tables::kBlockRows == 0) progress("writing", row, table.rows());
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = cursors[i].at(row);
    // Readers skip a row that is all empty.
    const bool spells_nulls = std::all_of(cells.begin(), cells.end(), is_blank);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (i > 0) output.text() += ',';
      if (spells_nulls && tables::is_null(cells[i])) output.text() += "NA";
      add_csv_cell(output, cells[i]);
    }
    output.end_line();
  }
  output.finish();
}

}  // namespace pmgpu
