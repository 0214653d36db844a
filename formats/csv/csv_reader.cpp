#include "formats/csv/csv_reader.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/files/decoders.hpp"
#include "formats/text/quoting.hpp"
#include "table/storage/layout.hpp"

namespace pmgpu::detail {

CsvReader::CsvReader(const InputFile& input, const CsvOptions& options, std::string_view stage)
    : input_(input),
      options_(options),
      stage_(stage),
      file_(std::make_shared<FileStream>(input.file.reopen(O_RDONLY), input.name)),
      text_(as_utf8(decompressed(file_), options.encoding)),
      dialect_(read_dialect()),
      splitter_(dialect_.separator, dialect_.skipped_lines + 1) {}

void CsvReader::skip_lines(std::uint64_t count) {
  for (std::string_view text = text_->peek(); count > 0 && !text.empty(); text = text_->peek()) {
    const std::size_t end = text.find_first_of("\r\n");
    text_->consume(std::min(end, text.size()));
    if (end == text.npos) continue;
    text_->consume(text_->peek(2).starts_with("\r\n") ? 2 : 1);
    --count;
  }
}

std::pair<std::string_view, bool> CsvReader::look_ahead(std::size_t bytes) {
  std::string_view text = text_->peek(bytes + 1);
  if (text.size() > bytes) return {text.substr(0, bytes), false};
  if (text.ends_with('\x1a')) text.remove_suffix(1);  // DOS ended files with it
  return {text, true};
}

CsvDialect CsvReader::read_dialect() {
  const std::string_view start = look_ahead(4_KiB).first;
  if (start.empty()) input_.refuse("it is empty");
  if (start.starts_with("<?xml"))
    fail(Errc::unsupported_format, "{} is XML; tables are read from CSV", quote(input_.name));
  skip_lines(options_.skip_rows.value_or(0));
  std::size_t bytes = 256_KiB;
  const auto lines_in = [](std::string_view text) {
    return std::count_if(text.begin(), text.end(), [](char c) { return c == '\n' || c == '\r'; });
  };
  if (lines_in(look_ahead(bytes).first) < 64) bytes = 4_MiB;
  const auto [text, is_all] = look_ahead(bytes);
  CsvDialect dialect = find_csv_dialect(text, is_all, options_, input_.name);
  skip_lines(dialect.skipped_lines - options_.skip_rows.value_or(0));
  return dialect;
}

bool CsvReader::repeats_header(std::span<const CsvCell> cells) const {
  // With one column, a value may well equal its name.
  if (cells.size() < 2 || cells.size() != dialect_.header.size()) return false;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].text != dialect_.header[i] || cells[i].is_quoted != dialect_.are_names_quoted[i])
      return false;
  }
  return true;
}

bool CsvReader::is_skipped(const CsvRecord& record) {
  const auto cells = splitter_.cells(record);
  const bool shields = dialect_.columns == 1 || dialect_.quoting == HeaderQuoting::as_needed ||
                       dialect_.quoting == HeaderQuoting::marks_text;
  const auto is_quoted = [](CsvCell cell) { return cell.is_quoted; };
  if (record.line < dialect_.first_data_line) return true;
  if (record.filled == 0 && !(shields && std::any_of(cells.begin(), cells.end(), is_quoted))) {
    // A blank line among several columns is no row at all.
    const bool is_row = record.cells >= dialect_.needed_columns;
    if (is_row && options_.keep_empty_rows) return false;
    trailing_empty_rows_ += is_row ? 1 : 0;
    return true;
  }
  empty_rows_ += std::exchange(trailing_empty_rows_, 0);
  if (repeats_header(cells)) {
    ++repeated_headers_;
    return true;
  }
  if (record.filled <= dialect_.columns &&
      (record.cells >= dialect_.needed_columns || options_.pad_rows))
    return false;
  const bool is_comment = starts_prose(cells[0]) || (record.cells == 1 && !cells[0].is_quoted &&
                                                     cells[0].text.starts_with('#'));
  if (record.cells < dialect_.needed_columns && is_comment) {
    ++comments_;
    return true;
  }
  const bool is_short = record.cells < dialect_.needed_columns;
  refuse_csv_line(
      input_.name, record.line,
      fmt::format(
          "it has {} cell{}, and the table has {} column{}; {}", record.cells,
          record.cells == 1 ? "" : "s", dialect_.columns, dialect_.columns == 1 ? "" : "s",
          is_short ? "--pad-rows fills the rest with nulls"
                   : "quote a cell that holds the separator, or pass --separator or --skip-rows"));
}

bool CsvReader::next_batch() {
  text_->consume(std::exchange(batch_bytes_, 0));
  if (options_.progress) options_.progress(stage_, file_->bytes_read(), file_->size());
  for (std::size_t bytes = 1_MiB;; bytes *= 2) {
    const auto [text, is_all] = look_ahead(bytes);
    if (text.empty()) return false;
    batch_bytes_ = splitter_.split(text, is_all);
    if (batch_bytes_ > 0) {
      std::erase_if(splitter_.records(),
                    [&](const CsvRecord& record) { return is_skipped(record); });
      return true;
    }
    if (!splitter_.fault().empty())
      refuse_csv_line(input_.name, splitter_.line(), splitter_.fault());
    if (bytes >= tables::kLongestString) {
      refuse_csv_line(
          input_.name, splitter_.line(),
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
