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
  std::uint64_t skipped_lines = 0;  ///< that are passed over unread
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

/// From the text that follows the lines that `options` skip. `is_all` says that no more does.
CsvDialect find_csv_dialect(std::string_view start, bool is_all, const CsvOptions& options,
                            const std::string& file);

/// Whether a line that starts with this cell reads as a comment, where #00AA00 reads as a value.
bool starts_prose(CsvCell first);

/// Distinct, and none empty.
std::vector<std::string> column_names(const CsvDialect& dialect,
                                      std::vector<std::string>& warnings);

[[noreturn]] void refuse_csv_line(const std::string& file, std::uint64_t line,
                                  std::string_view cause);

}  // namespace pmgpu::detail
