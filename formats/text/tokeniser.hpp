#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/text/fields.hpp"
#include "formats/text/line_reader.hpp"

namespace pmgpu::detail {

/// Fields are as RFC 4180 has them, but that blanks around one are dropped, and that quotes which
/// do not span it, as in `"Big" Joe`, are characters of it. Graph files allow more.
enum class Syntax : std::uint8_t {
  table,
  /// Also single quotes. The guard of a formula is dropped, and between blanks a lone `#` ends the
  /// line.
  names,
  /// Also single quotes. A `#` after a blank ends the line, and a quote need not close.
  numbers,
};

/// A view of one record's fields, without their quotes.
struct TextRecord {
  std::uint64_t line = 0;  ///< on which it starts
  std::uint32_t size = 0;
  std::uint32_t width = 0;  ///< without the empty fields at the end
  const std::string_view* fields = nullptr;
  const char* quotes = nullptr;  ///< the one around each field, or 0

  [[nodiscard]] Fields all() const { return {fields, size}; }
  [[nodiscard]] Fields filled() const { return {fields, width}; }
  /// Past the end, fields are empty and bare.
  std::string_view operator[](std::size_t at) const { return at < size ? fields[at] : ""; }
  [[nodiscard]] bool is_quoted(std::size_t at) const { return at < size && quotes[at] != 0; }
};
using TextRecords = std::span<const TextRecord>;

/// Cuts text into records. They are valid until the next split, and while the text is.
class Tokeniser {
 public:
  explicit Tokeniser(Syntax syntax, std::uint64_t first_line = 1)
      : syntax_(syntax), line_(first_line) {}
  Tokeniser(Tokeniser&&) = default;

  /// Takes the whole records at the start of `text`, and returns their length. `is_all` says that
  /// no text follows. It stops before a record whose quotes are wrong.
  std::size_t split_text(std::string_view text, char separator, bool is_all);
  /// One record for each line.
  void split_lines(std::span<const std::string_view> lines, char separator);
  const TextRecord& split(std::string_view line, char separator);
  /// At the separator that the line itself shows; a tab counts as a blank.
  const TextRecord& split_any(std::string_view line);
  /// With further lines for as long as a quote is open.
  const TextRecord& split_whole(std::string_view line, char separator, LineReader& lines);

  [[nodiscard]] std::vector<TextRecord>& records() { return records_; }
  [[nodiscard]] TextRecords records() const { return records_; }
  [[nodiscard]] char separator() const { return separator_; }
  /// Of the next record.
  [[nodiscard]] std::uint64_t line() const { return line_; }
  /// Whether the last line ended inside double quotes.
  [[nodiscard]] bool is_open() const { return fault_ == Fault::open_quote; }
  /// Throws if it was a wrong quote that stopped split_text(), and not the end of the text.
  void refuse_fault(const LineReader& lines) const;

 private:
  enum class Fault : std::uint8_t { none, open_quote, stray_quote };

  void start(char separator, std::size_t bytes);
  void link_records();
  // These take from the front of `rest`. The two that answer say whether the record may go on.
  void take_record(std::string_view& rest);
  bool take_field(std::string_view& rest);
  bool take_quoted(std::string_view& rest);
  std::string_view take_bare(std::string_view& rest, std::size_t least) const;
  [[nodiscard]] bool ends_line_of_words(std::string_view rest) const;
  std::string_view unquote(std::string_view inside, char quote);
  void add(std::string_view field, char quote = 0);

  Syntax syntax_;
  char separator_ = 0;
  Fault fault_ = Fault::none;
  std::uint64_t line_;
  std::vector<TextRecord> records_;
  std::vector<std::string_view> fields_;
  std::vector<char> quotes_;
  std::vector<char> unquoted_;
  std::string joined_;
};

/// What follows the line's first field: a comma, semicolon, bar, single tab or kBlanks.
char separator_of(std::string_view line);

/// Just past the quote that closes the one at the front; npos if there is none.
std::size_t closing_quote(std::string_view text);

}  // namespace pmgpu::detail
