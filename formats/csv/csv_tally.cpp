#include "formats/csv/csv_tally.hpp"

#include <algorithm>

#include "formats/csv/csv_quoting.hpp"
#include "formats/text/fields.hpp"
#include "table/values/calendar.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kMostStrays = 100;

/// What turns the units of each scale into those of the finest.
constexpr auto kFinestFactors = [] {
  std::array<tables::Wide, tables::kMostDecimalScale + 1> factors{};
  for (unsigned scale = 0; scale < factors.size(); ++scale)
    factors[scale] = tables::power_of_ten(tables::kMostDecimalScale - scale);
  return factors;
}();

}  // namespace

void NumberTally::add(const CellNumber& number, std::uint64_t line, std::string_view text) {
  if (too_fine.line == 0 && !number.fits_a_double()) too_fine.keep_first(line, text);
  if (number.is_in_groups) grouped.keep_first(line, text);
  are_exact = are_exact && number.is_exact;
  are_whole = are_whole && number.is_whole;
  scale = std::max(scale, number.scale);
  if (!are_exact || scale > tables::kMostDecimalScale) return;
  constexpr tables::Wide kPast64Bits = tables::Wide{1} << 65U;
  const tables::Wide units =
      std::clamp(number.units, -kPast64Bits, kPast64Bits) * kFinestFactors[number.scale];
  least = std::min(least, units);
  most = std::max(most, units);
}

tables::Type NumberTally::type() const {
  using tables::fits_int64;
  // Digits that a double would drop were not printed from one.
  const unsigned most_scale = too_fine.line != 0 ? tables::kMostDecimalScale : kMostGuessedDecimals;
  if (!are_exact || scale > most_scale)
    return {are_whole ? ColumnType::string : ColumnType::float64};
  const tables::Wide unit = kFinestFactors[scale];
  if (fits_int64(least / unit) && fits_int64(most / unit))
    return {scale == 0 ? ColumnType::int64 : ColumnType::decimal, scale};
  if (!are_whole) return {ColumnType::float64};
  return {least == 0 && (most / unit) >> 64U == 0 ? ColumnType::uint64 : ColumnType::string};
}

void ListSigns::add(const CellNumber& number) {
  constexpr std::size_t kMostRemembered = 256;
  if (number.is_whole || !number.is_exact) return;
  least_scale_ = std::min(least_scale_, number.scale);
  const bool is_padded = static_cast<std::int64_t>(number.units) % 10 == 0;
  if (is_padded) padded_scale_ = std::max(padded_scale_, number.scale);
  if (has_twins_ || (scales_.size() == kMostRemembered && !is_padded_unevenly())) return;
  if (scales_.size() < kMostRemembered) scales_.emplace(number.real, number.scale);
  const auto known = scales_.find(number.real);
  has_twins_ = known != scales_.end() && known->second != number.scale;
}

void ColumnTally::add_stray(CsvCell cell) {
  // A blank settles it, which spares each cell of a column of phrases the tests for a value.
  const bool may_be_word = cell.is_quoted && cell.text.find(' ') == cell.text.npos;
  has_quoted_word = has_quoted_word || (may_be_word && quote_need(cell.text) == QuoteNeed::none);
  has_long_list = has_long_list || (cell.text.find_first_not_of("0123456789,") == cell.text.npos &&
                                    cell.text.find(',') != cell.text.rfind(','));
}

bool ColumnTally::add_number(std::string_view text, std::uint64_t line, const CsvOptions& options) {
  const auto pointed = options.decimal == ',' ? std::nullopt : read_number(text, '.');
  auto with_comma = pointed;
  if (!pointed || pointed->has_mark) {
    with_comma = options.decimal == '.' || (pointed && !by_comma.fits) ? std::nullopt
                                                                       : read_number(text, ',');
  }
  const auto take = [&](NumberTally& tally, const std::optional<CellNumber>& number) {
    tally.fits = tally.fits && number && (has_named_type || !number->is_code);
    if (!tally.fits || !number) return;
    tally.add(*number, line, text);
    are_float32 = are_float32 && number->fits_a_float();
    if (number->has_mark) marked.keep_first(line, text);
  };
  take(by_point, pointed);
  take(by_comma, with_comma);
  if (by_comma.fits && with_comma) list_signs.add(*with_comma);
  return pointed || with_comma;
}

bool ColumnTally::add_time(std::string_view text, std::uint64_t line, DateOrder order) {
  const auto moment = tables::parse_moment(text, order == DateOrder::ymd);
  day_first = day_first && moment && moment->day_first;
  month_first = month_first && moment && moment->month_first;
  if (!moment) return false;
  are_booleans = false;
  if (moment->may_start_with_year) short_year.keep_first(line, text);
  may_be_short_iso = may_be_short_iso && moment->may_start_with_year && text.find('-') == 2;
  if (moment->day_first != moment->month_first) turnable.keep_first(line, text);
  has_time = has_time || moment->has_time;
  (moment->has_zone ? has_zone : lacks_zone) = true;
  fraction_digits = std::max(fraction_digits, moment->fraction_digits);
  return true;
}

void ColumnTally::add(CsvCell cell, std::uint64_t line, const CsvOptions& options) {
  has_unquoted = has_unquoted || (!cell.is_quoted && !cell.text.empty());
  has_quoted = has_quoted || cell.is_quoted;
  has_na = has_na || cell.text == std::string_view("NA");
  // It is text by now, and another such cell tells nothing.
  if (strays > kMostStrays && (cell.is_quoted ? has_quoted_word : has_bare_cell)) return;
  const std::string_view text = cell.is_quoted ? trim(cell.text) : cell.text;
  has_text = has_text || !text.empty();
  if (is_null_anywhere(text, options.nulls) || is_null_among_values(text)) return;
  has_bare_cell = has_bare_cell || !cell.is_quoted;
  if (strays > kMostStrays) return add_stray(cell);
  ++values;
  // No text is both, so the likelier goes first.
  const bool expects_time = !are_numbers() && (day_first || month_first);
  const bool is_time = expects_time && add_time(text, line, options.date_order);
  if (!is_time && add_number(text, line, options)) {
    are_booleans = day_first = month_first = false;
  } else if (!is_time && !add_time(text, line, options.date_order) && !read_boolean(text, false)) {
    are_booleans = false;
    ++strays;
    add_stray(cell);
    return stray.keep_first(line, text);
  }
  has_bare_value = has_bare_value || !cell.is_quoted;
  needs_quotes =
      needs_quotes ||
      (cell.is_quoted && (text.find(separator) != text.npos || text.find(' ') != text.npos));
}

bool ColumnTally::has_strays() const {
  return strays > 0 && strays <= kMostStrays && values >= 2 * strays;
}

}  // namespace pmgpu::detail
