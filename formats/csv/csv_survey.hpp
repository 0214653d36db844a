#pragma once

// The first pass over a CSV file, which finds the type of each column.

#include <cstdint>
#include <string>
#include <vector>

#include "formats/csv/csv_reader.hpp"

namespace pmgpu::detail {

/// How to read a column's cells.
struct CsvSpelling {
  char decimal_mark = '.';
  DateOrder date_order = DateOrder::dmy;
  /// In text, where it is not in quotes that mean something.
  bool is_na_null = false;
  /// See kNan.
  bool has_quoted_nans = false;
};

struct CsvSurvey {
  std::vector<Column> columns;
  std::vector<CsvSpelling> spellings;
  std::uint64_t rows = 0;
  /// Quotes then say nothing, so that "" is a null too.
  bool quotes_everything = true;
  std::vector<std::string> warnings;
};

CsvSurvey survey_csv(const InputFile& input, const CsvOptions& options);

}  // namespace pmgpu::detail
