#pragma once

#include <pmgpu/column_map.hpp>

#include "support/table/tables.hpp"

namespace pmgpu::test {

struct ReadCell {
  std::int64_t integer;
  double real;
  bool is_null;
};

PMGPU_HOST_DEVICE inline ReadCell read_cell(ColumnRef column, std::uint64_t row) {
  return {column.integer(row), column.real(row), column.is_null(row)};
}

/// `read_all` gives read_cell() of each row. The table has long, short and empty segments.
inline void expect_columns_match(Namespace& ns, const RunOptions& options,
                                 const std::function<std::vector<ReadCell>(ColumnRef)>& read_all) {
  bool appends = false;
  for (const std::size_t rows : {0, 20'000, 3, 1, 16'384, 700}) {
    PlainTable()
        .add({"m", ColumnType::decimal, 1}, rows,
             [](auto row) { return row % 7 == 3 ? Value() : Decimal{row - 50, 1}; })
        .add({"u", ColumnType::uint64}, rows,
             [](auto row) { return Decimal{~std::uint64_t{0} - row}; })
        .add({"f", ColumnType::float64}, rows,
             [](auto row) { return static_cast<double>(row) / 3; })
        .add({"s", ColumnType::string}, rows,
             [&](auto row) { return std::to_string((row + rows) % 11); })
        .store(ns, {.append = std::exchange(appends, true)});
  }
  const Table table(ns, "t");
  for (const Column& column : table.columns()) {
    const ColumnMap map(table, column.name, options);
    const Values expected = table.read(column.name, 0, table.rows());
    const std::vector<ReadCell> found = read_all(map.ref());
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t row = 0; row < found.size(); ++row) {
      ASSERT_EQ(found[row].is_null, expected[row] == Value()) << row;
      if (column.type == ColumnType::string) {
        ASSERT_EQ(map.strings().at(found[row].integer), format_value(expected[row])) << row;
      } else if (!found[row].is_null) {
        ASSERT_EQ(found[row].real, to_double(expected[row])) << column.name << ' ' << row;
      }
    }
  }
}

}  // namespace pmgpu::test
