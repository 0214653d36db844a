#pragma once

#include <memory>
#include <optional>
#include <string>

#include "formats/csv/csv_dialect.hpp"
#include "formats/files/byte_stream.hpp"
#include "formats/files/input_file.hpp"
#include "formats/text/csv_records.hpp"

namespace pmgpu::detail {

/// One pass over the data rows of a CSV file, a batch at a time. It borrows the file and the
/// options.
class CsvReader {
 public:
  CsvReader(const InputFile& input, const CsvOptions& options, std::string_view stage);

  [[nodiscard]] const CsvDialect& dialect() const { return dialect_; }
  /// False at the end. Empty rows, comments and repeated headers are left out.
  bool next_batch();
  [[nodiscard]] std::size_t rows() { return splitter_.records().size(); }
  [[nodiscard]] std::uint64_t line(std::size_t row) { return splitter_.records()[row].line; }
  [[nodiscard]] CsvCell cell(std::size_t row, std::size_t column) {
    const CsvRecord& record = splitter_.records()[row];
    return column < record.cells ? splitter_.cells(record)[column] : CsvCell{};
  }

  /// So far.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  void skip_lines(std::uint64_t count);
  /// Up to so many of the next bytes, and whether they are the last.
  std::pair<std::string_view, bool> look_ahead(std::size_t bytes);
  CsvDialect read_dialect();
  [[nodiscard]] bool repeats_header(std::span<const CsvCell> cells) const;
  bool is_skipped(const CsvRecord& record);

  const InputFile& input_;
  const CsvOptions& options_;
  std::string_view stage_;
  std::shared_ptr<FileStream> file_;
  std::shared_ptr<ByteStream> text_;
  CsvDialect dialect_;
  CsvSplitter splitter_;
  std::size_t batch_bytes_ = 0;
  std::uint64_t repeated_headers_ = 0;
  std::uint64_t comments_ = 0;
  std::uint64_t empty_rows_ = 0;
  std::uint64_t trailing_empty_rows_ = 0;  // which count only if a row follows
};

}  // namespace pmgpu::detail
