#include "formats/csv/csv_reader.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/text/sample.hpp"
#include "table/storage/layout.hpp"

namespace pmgpu::detail {
namespace {

LineReader lines_of_table(const InputFile& input, const std::string& encoding) {
  LineReader lines(std::make_shared<FileStream>(input.file.reopen(O_RDONLY), input.name), encoding);
  const std::string_view start = lines.look_ahead(4_KiB).text;
  if (start.empty()) input.refuse("it is empty");
  if (start.starts_with("<?xml"))
    fail(Errc::unsupported_format, "{} is XML; tables are read from CSV", quote(input.name));
  return lines;
}

}  // namespace

CsvReader::CsvReader(const InputFile& input, const CsvOptions& options, std::string_view stage)
    : options_(options),
      stage_(stage),
      lines_(lines_of_table(input, options.encoding)),
      dialect_(find_csv_dialect(lines_, options)),
      tokeniser_(Syntax::table, lines_.number() + 1) {}

bool CsvReader::repeats_header(const TextRecord& record) const {
  // With one column, a value may well equal its name.
  if (record.size < 2 || record.size != dialect_.header.size()) return false;
  for (std::size_t i = 0; i < record.size; ++i) {
    if (record[i] != dialect_.header[i] || record.is_quoted(i) != dialect_.are_names_quoted[i])
      return false;
  }
  return true;
}

bool CsvReader::is_skipped(const TextRecord& record) {
  const bool shields = dialect_.columns == 1 || dialect_.quoting == HeaderQuoting::as_needed ||
                       dialect_.quoting == HeaderQuoting::marks_text;
  const auto has_quotes = [&] {
    return std::count(record.quotes, record.quotes + record.size, '"') > 0;
  };
  if (record.line < dialect_.first_data_line) return true;
  if (record.width == 0 && !(shields && has_quotes())) {
    // A blank line among several columns is no row at all.
    const bool is_row = record.size >= dialect_.needed_columns;
    if (is_row && options_.keep_empty_rows) return false;
    trailing_empty_rows_ += is_row ? 1 : 0;
    return true;
  }
  empty_rows_ += std::exchange(trailing_empty_rows_, 0);
  if (repeats_header(record)) {
    ++repeated_headers_;
    return true;
  }
  if (record.width <= dialect_.columns &&
      (record.size >= dialect_.needed_columns || options_.pad_rows))
    return false;
  const bool is_short = record.size < dialect_.needed_columns;
  if (is_short && (starts_prose(record) || (record.size == 1 && starts_with_hash(record)))) {
    ++comments_;
    return true;
  }
  refuse(
      record.line,
      fmt::format(
          "it has {} cell{}, and the table has {} column{}; {}", record.size,
          record.size == 1 ? "" : "s", dialect_.columns, dialect_.columns == 1 ? "" : "s",
          is_short ? "--pad-rows fills the rest with nulls"
                   : "quote a cell that holds the separator, or pass --separator or --skip-rows"));
}

bool CsvReader::next_batch() {
  lines_.consume(std::exchange(batch_bytes_, 0));
  if (options_.progress)
    options_.progress(stage_, lines_.file().bytes_read(), lines_.file().size());
  for (std::size_t bytes = 1_MiB;; bytes *= 2) {
    const auto [text, is_all] = lines_.look_ahead(bytes);
    if (text.empty()) return false;
    batch_bytes_ = tokeniser_.split_text(text, dialect_.separator, is_all);
    if (batch_bytes_ > 0) {
      std::erase_if(tokeniser_.records(),
                    [&](const TextRecord& record) { return is_skipped(record); });
      return true;
    }
    tokeniser_.refuse_fault(lines_);
    if (bytes >= tables::kLongestString) {
      refuse(tokeniser_.line(),
             "this row is longer than the limit of 16 MiB, or a quote in it is never closed");
    }
  }
}

std::vector<std::string> CsvReader::warnings() const {
  std::vector<std::string> all = dialect_.warnings;
  if (repeated_headers_ > 0)
    all.push_back(fmt::format("rows that repeat the header were skipped: {}", repeated_headers_));
  if (empty_rows_ > 0) {
    all.push_back(fmt::format("empty rows were skipped: {}; --keep-empty-rows stores them as nulls",
                              empty_rows_));
  }
  if (comments_ > 0)
    all.push_back(fmt::format("short lines that start with # were skipped: {}", comments_));
  return all;
}

}  // namespace pmgpu::detail
