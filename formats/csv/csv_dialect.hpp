#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/table_files.hpp>

#include "formats/csv/csv_quoting.hpp"

namespace pmgpu::detail {

/// How a CSV file is laid out.
struct CsvDialect {
  char separator = ',';
  std::uint64_t first_data_line = 1;
  /// As they are written; empty without a header.
  std::vector<std::string> header;
  std::vector<bool> are_names_quoted;
  HeaderQuoting quoting = HeaderQuoting::none;
  std::size_t columns = 0;
  /// Rows may leave out the others, which are unnamed and come last.
  std::size_t needed_columns = 0;
  std::vector<std::string> warnings;
};

/// Consumes the lines that `options` skip, and one that declares the separator.
CsvDialect find_csv_dialect(LineReader& lines, const CsvOptions& options);

/// Whether it starts as a comment does, where #00AA00 starts as a value.
bool starts_prose(const TextRecord& row);

/// Distinct, and none empty.
std::vector<std::string> column_names(const CsvDialect& dialect,
                                      std::vector<std::string>& warnings);

}  // namespace pmgpu::detail
