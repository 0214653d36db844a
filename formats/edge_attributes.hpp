#pragma once

#include <string>
#include <string_view>

namespace pmgpu::detail {

/// NetworkX ends an edge's line with a dictionary, like `a b {'weight': 4, 'kind': 'road'}`.
class EdgeAttributes {
 public:
  /// The line with just the weight, if any, in the dictionary's place. It lasts until the next
  /// call.
  std::string_view simplify(std::string_view line);
  /// Whether that line had blanks between its fields, and so in no name, and yet more than two.
  [[nodiscard]] bool had_too_many_words() const { return had_too_many_words_; }

 private:
  std::string simplified_;
  bool had_too_many_words_ = false;
};

}  // namespace pmgpu::detail
