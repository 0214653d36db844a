#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <pmgpu/value.hpp>

namespace pmgpu::detail::tables {

std::string format_date(std::int64_t days);
std::string format_timestamp(Timestamp timestamp);

/// A date as it was written, perhaps with a time.
struct Moment {
  /// Its day under each reading. Both are set, and equal, where the spelling leaves no doubt.
  std::optional<std::int64_t> day_first;
  std::optional<std::int64_t> month_first;
  /// Since midnight, in UTC if it has a zone.
  std::int64_t nanoseconds = 0;
  unsigned fraction_digits = 0;
  bool has_time = false;
  bool has_zone = false;
  bool may_start_with_year = false;  ///< as 24-01-15 may

  /// Empty if it does not fit 64 bits, or the scale would drop a digit.
  [[nodiscard]] std::optional<std::int64_t> units(std::int64_t day, unsigned scale) const;
};

/// Reads 2024-01-31, 31.01.2024, 1/31/24, 31-Jan-2024 and Jan 31, 2024, each perhaps followed by a
/// time and a zone. Only with `year_first` is a leading two-digit number a year.
std::optional<Moment> parse_moment(std::string_view text, bool year_first = false);

/// A Date, or a Timestamp if it has a time. Empty if its day is in doubt.
std::optional<Value> time_in(std::string_view text);

}  // namespace pmgpu::detail::tables
