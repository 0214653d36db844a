#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/table_writer.hpp>

namespace pmgpu {

enum class DateOrder { automatic, dmy, mdy, ymd };

/// What is not given is told from the file; where that is ambiguous, the error names the option.
struct CsvOptions {
  /// A space stands for any blanks, and NUL for none: the file has one column.
  std::optional<char> separator;
  std::optional<bool> header;
  /// Lines above the header, or above the first row.
  std::optional<std::uint64_t> skip_rows;
  /// A name that iconv knows, for a file without a byte-order mark. Empty is UTF-8.
  std::string encoding;
  /// The mark: a point or a comma.
  std::optional<char> decimal;
  DateOrder date_order = DateOrder::automatic;
  /// More spellings of null.
  std::vector<std::string> nulls;
  /// By column name.
  std::map<std::string, ColumnType, std::less<>> types;
  /// Rows that end early get nulls, and are no error.
  bool pad_rows = false;
  /// A row whose cells are all empty is one of nulls, and is not skipped.
  bool keep_empty_rows = false;
  /// In a column of text, NA is two letters even where the file uses it for null.
  bool keep_na = false;
  /// A column that has a quoted cell is text, whatever that looks like.
  bool quoted_text = false;
  /// The table that the rows are meant to join. Its text columns stay text, and a file without a
  /// header takes its names.
  std::optional<Table> like;
  /// Where a pipe is kept between the two passes. Empty is the system's temporary folder, or
  /// /var/tmp if that is memory.
  std::filesystem::path temp_dir;
  Progress progress;
};

/// A CSV file that has been read once, for its types. It is plain, gzip or zstd; "-" is standard
/// input. A bad line is Errc::bad_input, with its number.
class CsvFile {
 public:
  explicit CsvFile(const std::filesystem::path& file, const CsvOptions& options = {});
  CsvFile(CsvFile&&) noexcept;
  CsvFile& operator=(CsvFile&&) noexcept;
  ~CsvFile();

  [[nodiscard]] const std::vector<Column>& columns() const&;
  [[nodiscard]] std::vector<Column> columns() const&& { return columns(); }
  [[nodiscard]] std::uint64_t rows() const;
  /// What was skipped, assumed or looks wrong, in words.
  [[nodiscard]] const std::vector<std::string>& warnings() const&;
  [[nodiscard]] std::vector<std::string> warnings() const&& { return warnings(); }
  /// Reads it again, in fixed memory, through a TableWriter.
  void write(Transaction& transaction, std::string_view name,
             const TableWriterOptions& options = {}) const;

 private:
  struct State;
  [[nodiscard]] const State& state() const;

  std::unique_ptr<State> state_;
};

/// Writes CSV that CsvFile reads back, and that a spreadsheet does not run; "-" is standard output.
/// A file that is there is replaced once the new one is whole, unless it is a namespace. Links lead
/// to the new one, except hard links, which keep the old.
void export_csv(const Table& table, const std::filesystem::path& file,
                const Progress& progress = {});

}  // namespace pmgpu
