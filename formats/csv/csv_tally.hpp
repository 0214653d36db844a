#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>

#include "formats/csv/csv_dialect.hpp"
#include "formats/text/cell_values.hpp"
#include "table/values/values.hpp"

namespace pmgpu::detail {

/// Money and measurements have so many at most; more are likely a float that was printed.
inline constexpr unsigned kMostGuessedDecimals = 4;

/// A cell, for a message.
struct CsvExample {
  std::uint64_t line = 0;  ///< 0 if there is none
  std::string text;

  void keep_first(std::uint64_t its_line, std::string_view its_text) {
    if (line == 0) *this = {its_line, std::string(its_text.substr(0, 100))};
  }
};

/// A column's numbers under one decimal mark.
struct NumberTally {
  bool fits = true;
  bool are_exact = true;
  bool are_whole = true;
  unsigned scale = 0;
  /// In units of 10^-18, of those that have no more decimals.
  tables::Wide least = 0;
  tables::Wide most = 0;

  CsvExample too_fine;  ///< for a double
  CsvExample grouped;

  void add(const CellNumber& number, std::uint64_t line, std::string_view text);
  /// A string if they are integers too long for 64 bits.
  [[nodiscard]] tables::Type type() const;
};

/// Signs that the commas of a column part the items of lists, such as 1,10 and 1,1.
class ListSigns {
 public:
  void add(const CellNumber& number);

  /// Programs fill all numbers up with zeros, or none.
  [[nodiscard]] bool is_padded_unevenly() const { return least_scale_ < padded_scale_; }
  /// Two texts would become one number.
  [[nodiscard]] bool has_twins() const { return has_twins_; }

 private:
  unsigned least_scale_ = std::numeric_limits<unsigned>::max();
  unsigned padded_scale_ = 0;
  bool has_twins_ = false;
  std::map<double, unsigned> scales_;  // of the first distinct numbers
};

/// What all cells of a column so far could be.
struct ColumnTally {
  void add(CsvCell cell, std::uint64_t line, const CsvOptions& options);

  [[nodiscard]] bool are_numbers() const { return by_point.fits || by_comma.fits; }
  [[nodiscard]] bool are_times() const {
    return (day_first || month_first) && !(has_zone && lacks_zone);
  }
  /// Whether a few cells alone keep it from a type.
  [[nodiscard]] bool has_strays() const;

  char separator = 0;
  bool has_named_type = false;  ///< so that 007 may be a number
  bool are_float32 = false;     ///< set beforehand where that is asked

  bool has_unquoted = false;
  bool has_quoted = false;
  bool has_bare_cell = false;    ///< one without quotes that is no null of any kind
  bool has_quoted_word = false;  ///< text that no reader needs quotes for
  bool has_na = false;
  bool has_bare_value = false;  ///< a number, time or boolean without quotes
  bool needs_quotes = false;    ///< some such value holds the separator or a blank
  bool has_text = false;        ///< a cell that a column of text would keep
  std::uint64_t values = 0;     ///< cells that are no null of any kind
  std::uint64_t strays = 0;     ///< of those, the ones that fit no type
  CsvExample stray;

  bool are_booleans = true;
  NumberTally by_point;
  NumberTally by_comma;
  CsvExample marked;  ///< a number whose value hangs on the decimal mark
  ListSigns list_signs;
  bool has_long_list = false;  ///< such as 1,2,3

  bool day_first = true;
  bool month_first = true;
  CsvExample turnable;           ///< a date that differs between those two
  CsvExample short_year;         ///< a date that could also start with its year
  bool may_be_short_iso = true;  ///< all could be YY-MM-DD
  bool has_time = false;
  bool has_zone = false;
  bool lacks_zone = false;
  unsigned fraction_digits = 0;

 private:
  void add_stray(CsvCell cell);
  bool add_number(std::string_view text, std::uint64_t line, const CsvOptions& options);
  bool add_time(std::string_view text, std::uint64_t line, DateOrder order);
};

}  // namespace pmgpu::detail
