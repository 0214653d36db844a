#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <pmgpu/units.hpp>

#include "base/host_device.hpp"

namespace pmgpu::detail {

/// The unit of allocation and of checksums.
inline constexpr std::uint64_t kBlockBytes = 4096;

/// No size or offset passes this, so that sums of a few cannot overflow.
inline constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 60U;

PMGPU_HOST_DEVICE constexpr std::uint64_t ceil_div(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit;
}
constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return ceil_div(value, unit) * unit;
}
constexpr std::uint64_t round_down(std::uint64_t value, std::uint64_t unit) {
  return value / unit * unit;
}

struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] constexpr std::uint64_t end() const { return offset + bytes; }
  /// The smallest extent around this one whose ends are multiples of `unit`.
  [[nodiscard]] constexpr Extent widened(std::uint64_t unit) const {
    const std::uint64_t start = round_down(offset, unit);
    return {start, round_up(end(), unit) - start};
  }
  bool operator==(const Extent&) const = default;
};

/// Reads "4096", "64K", "1.5G" or "2GiB", in any case, in powers of two.
std::uint64_t parse_size(std::string_view text);

/// "512 B", "1.50 GiB".
std::string format_size(std::uint64_t bytes);

}  // namespace pmgpu::detail
