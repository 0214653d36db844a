#pragma once

#include <chrono>
#include <string_view>

namespace pmgpu::detail {

/// Reads "90s", "30m", "1.5h", "7d", "2w" or "0".
std::chrono::seconds parse_age(std::string_view text);

}  // namespace pmgpu::detail
