#pragma once

// What the text of one cell may mean.

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/values/numbers.hpp"

namespace pmgpu::detail {

struct CellNumber {
  tables::Wide units = 0;  ///< of 10^-scale; they count only if it is exact
  unsigned scale = 0;
  bool is_exact = true;   ///< it has no exponent, and not too many digits
  bool is_whole = true;   ///< it has no decimal mark and no exponent
  bool has_mark = false;  ///< a point or a comma
  /// Such as 007 or +4930123456, whose digits a number would not keep.
  bool is_code = false;
  bool is_in_groups = false;  ///< of thousands, by anything but commas
  double real = 0;

  /// Whether `real` gives all its digits back.
  [[nodiscard]] bool fits_a_double() const;
  /// Whether it is a float32, or the shortest text of one.
  [[nodiscard]] bool fits_a_float() const;
};

/// The other one of point and comma, a blank or an apostrophe may mark thousands.
std::optional<CellNumber> read_number(std::string_view text, char decimal_mark);

/// true or false in any case. If `leniently`, also yes, no, t, f, y, n, 1 and 0.
std::optional<bool> read_boolean(std::string_view text, bool leniently);

/// In quotes among bare floats it is a value, as export_csv writes it; otherwise a null.
inline constexpr std::string_view kNan = "NaN";

/// Empty, NA, or one of `more`. In a column of text, NA needs evidence.
inline bool is_null_anywhere(std::string_view text, const std::vector<std::string>& more) {
  using std::operator""sv;
  return text.empty() || text == "NA"sv ||
         (!more.empty() && std::find(more.begin(), more.end(), text) != more.end());
}
/// Spellings such as NULL and NaN, which in a column of text are text.
bool is_null_among_values(std::string_view text);

/// A number, a date or a boolean, however it is written.
bool looks_like_a_value(std::string_view text);

}  // namespace pmgpu::detail
