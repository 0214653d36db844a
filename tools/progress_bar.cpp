#include "tools/progress_bar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>
#include <string>

#include "base/sizes.hpp"

namespace pmgpu::detail {

void ProgressBar::show(std::string_view stage, std::uint64_t done, std::uint64_t total) {
  constexpr std::uint64_t kWidth = 40;
  if (since_drawn_.seconds() < 0.2) return;
  since_drawn_ = {};
  clear();
  if (total == 0) {
    terminal_ << fmt::format("{:<9} {}", stage, format_size(done));
  } else {
    const std::uint64_t percent = 100 * std::min(done, total) / total;
    terminal_ << fmt::format("{:<9} [{:<{}}] {:3}%", stage,
                             std::string(percent * kWidth / 100, '#'), kWidth, percent);
  }
  terminal_.flush();
  visible_ = true;
}

void ProgressBar::clear() {
  if (visible_) terminal_ << "\r\x1b[K";
  visible_ = false;
}

}  // namespace pmgpu::detail
