#pragma once

#include <cstdint>
#include <iosfwd>
#include <string_view>

#include "base/stopwatch.hpp"

namespace pmgpu::detail {

/// One line of a terminal, redrawn a few times a second and erased at the end.
class ProgressBar {
 public:
  explicit ProgressBar(std::ostream& terminal) : terminal_(terminal) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(std::string_view stage, std::uint64_t done, std::uint64_t total);
  void clear();

 private:
  std::ostream& terminal_;
  Stopwatch since_drawn_;
  bool visible_ = false;
};

}  // namespace pmgpu::detail
