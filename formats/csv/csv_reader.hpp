#pragma once

#include <string>

#include "formats/csv/csv_dialect.hpp"
#include "formats/files/input_file.hpp"
#include "formats/text/tokeniser.hpp"

namespace pmgpu::detail {

/// One pass over the data rows of a CSV file, a batch at a time. It borrows the options.
class CsvReader {
 public:
  CsvReader(const InputFile& input, const CsvOptions& options, std::string_view stage);

  [[nodiscard]] const CsvDialect& dialect() const { return dialect_; }
  /// False at the end. Empty rows, comments and repeated headers are left out.
  bool next_batch();
  [[nodiscard]] std::size_t rows() const { return tokeniser_.records().size(); }
  [[nodiscard]] std::uint64_t line(std::size_t row) const { return tokeniser_.records()[row].line; }
  [[nodiscard]] CsvCell cell(std::size_t row, std::size_t column) const {
    const TextRecord& record = tokeniser_.records()[row];
    return {record[column], record.is_quoted(column)};
  }
  [[noreturn]] void refuse(std::uint64_t line, std::string_view cause) const {
    lines_.refuse_line(line, cause);
  }

  /// So far.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  [[nodiscard]] bool repeats_header(const TextRecord& record) const;
  bool is_skipped(const TextRecord& record);

  const CsvOptions& options_;
  std::string_view stage_;
  LineReader lines_;
  CsvDialect dialect_;
  Tokeniser tokeniser_;
  std::size_t batch_bytes_ = 0;
  std::uint64_t repeated_headers_ = 0;
  std::uint64_t comments_ = 0;
  std::uint64_t empty_rows_ = 0;
  std::uint64_t trailing_empty_rows_ = 0;  // which count only if a row follows
};

}  // namespace pmgpu::detail
