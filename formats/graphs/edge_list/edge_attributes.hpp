#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pmgpu::detail {

/// NetworkX writes Python's values into an edge's line: tuples for names, and a dictionary at the
/// end, like `(0, 1) b {'weight': np.float64(4.0), 'kind': 'road'}`.
class EdgeAttributes {
 public:
  /// The line with its tuples quoted, and just the weight, if any, in the dictionary's place. It
  /// lasts until the next call. A `separator` of 0 leaves the tuples as they are.
  std::string_view simplify(std::string_view line, char separator);
  /// Whether that line had blanks between its fields, and so in no name, and yet more than two.
  [[nodiscard]] bool had_too_many_words() const { return had_too_many_words_; }
  /// What its dictionary had for a weight, if that is no number.
  [[nodiscard]] const std::optional<std::string>& bad_weight() const { return bad_weight_; }

 private:
  std::string_view quote_tuples(std::string_view line, char separator);
  std::string_view replace_dictionary(std::string_view line);

  std::string quoted_;
  std::string simplified_;
  bool had_too_many_words_ = false;
  std::optional<std::string> bad_weight_;
};

/// Just past the bracket that closes the one at the front; npos if there is none.
std::size_t closing_bracket(std::string_view text);

/// The number in `np.float64(4.5)` and its like; any other text as it is.
std::string_view without_number_type(std::string_view text);

}  // namespace pmgpu::detail
