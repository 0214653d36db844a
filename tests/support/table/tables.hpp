#pragma once

#include <ostream>
#include <random>

#include <pmgpu/query.hpp>
#include <pmgpu/table_writer.hpp>

#include "support/support.hpp"
#include "table/scan/scanner.hpp"

namespace pmgpu::test {

using Values = std::vector<Value>;
using Lines = std::vector<std::string>;

/// A table in plain vectors.
struct PlainTable {
  std::vector<Column> columns;
  std::vector<Values> cells;

  PlainTable& add(Column column, Values values);
  PlainTable& add(Column column, std::size_t rows,
                  const std::function<Value(std::int64_t row)>& make);
  void write(TableWriter& writer) const;
  /// In a transaction of its own. It replaces the table, unless it appends.
  Table store(Namespace& ns, const TableWriterOptions& options = {},
              std::string_view name = "t") const;
};

inline Value integer(std::int64_t value) { return value; }

/// Each row's cells as text, with a bar between them and `null` for a null.
Lines lines_of(const std::vector<Values>& rows);
Lines lines_of(const Table& table);

/// The GPU's scan on host threads, 96 workers of it.
std::unique_ptr<tables::Scanner> make_lane_scanner();
/// Runs that, for a processor that passes for a GPU.
QueryResult query_by_lanes(const Table& table, const QueryText& text,
                           const AccessOptions& options = {});
QueryResult query_by_lanes(const Array& array, const QueryText& text,
                           const AccessOptions& options = {});

}  // namespace pmgpu::test
