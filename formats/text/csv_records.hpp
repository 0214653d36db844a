#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pmgpu::detail {

inline constexpr char kNoSeparator = '\0';

struct CsvCell {
  std::string_view text;  ///< without its quotes, or else without the blanks around it
  bool is_quoted = false;
};

struct CsvRecord {
  std::uint64_t line = 0;  ///< on which it starts
  std::uint32_t first = 0;
  std::uint32_t cells = 0;
  std::uint32_t filled = 0;  ///< cells up to the last that is not empty
};

/// Cuts text into records as RFC 4180 has them, with any line ending.
class CsvSplitter {
 public:
  explicit CsvSplitter(char separator, std::uint64_t first_line = 1);

  /// Takes the whole records at the start of `text`, and returns their length. `is_all` says that
  /// no text follows. It stops before a record whose quotes are wrong.
  std::size_t split(std::string_view text, bool is_all);

  /// Valid until the next split, and while the text is.
  [[nodiscard]] std::vector<CsvRecord>& records() { return records_; }
  [[nodiscard]] std::span<const CsvCell> cells(const CsvRecord& record) const {
    return {&cells_[record.first], record.cells};
  }
  /// Of the next record.
  [[nodiscard]] std::uint64_t line() const { return line_; }
  /// Why the next record cannot be taken; empty if only its end is missing.
  [[nodiscard]] std::string_view fault() const { return fault_; }

 private:
  enum class Outcome : std::uint8_t { taken, is_plain, stopped };

  bool take_record();
  Outcome take_quoted();
  void take_plain();
  void skip_padding();

  char separator_;
  std::array<bool, 256> ends_cell_{};
  std::uint64_t line_;
  std::vector<CsvRecord> records_;
  std::vector<CsvCell> cells_;
  std::string unescaped_;
  std::string_view fault_;

  const char* at_ = nullptr;
  const char* end_ = nullptr;
  bool is_all_ = false;
  std::uint64_t inner_lines_ = 0;  // of the record so far
};

}  // namespace pmgpu::detail
