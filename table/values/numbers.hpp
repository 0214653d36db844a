#pragma once

#include <cstdint>
#include <limits>

#include <pmgpu/detail/column_block.hpp>

namespace pmgpu::detail::tables {

__extension__ typedef __int128 Wide;  // NOLINT(modernize-use-using): the keyword takes no alias

inline constexpr std::int64_t kLeast = std::numeric_limits<std::int64_t>::min();
inline constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
inline constexpr unsigned kMostDecimalScale = 18;
inline constexpr unsigned kMostTimestampScale = 9;
inline constexpr std::int64_t kDaySeconds = 86'400;

PMGPU_HOST_DEVICE constexpr bool fits_int64(Wide value) {
  return value >= kLeast && value <= kMost;
}

/// Up to 10^38.
constexpr Wide power_of_ten(unsigned exponent) {
  Wide power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

constexpr Wide floor_div(Wide value, Wide unit) {
  return (value / unit) - (value % unit < 0 ? 1 : 0);
}

/// An integer that orders as the double does. Both zeros are one, and so are all NaNs, which come
/// last.
PMGPU_HOST_DEVICE inline std::int64_t order_key(Word real) {
  constexpr std::int64_t kInfinity = 0x7FF0'0000'0000'0000;
  constexpr std::int64_t kNan = 0x7FF8'0000'0000'0000;
  const std::int64_t size = signed_of(real & ~kSignBit);
  if (size > kInfinity) return kNan;
  return (real & kSignBit) != 0 ? -size : size;
}

inline double real_of_key(std::int64_t key) {
  const auto bits = static_cast<Word>(key);
  return real_of(key < 0 ? (0 - bits) | kSignBit : bits);
}

/// Both ends belong to it.
struct Bounds {
  std::int64_t least = kLeast;
  std::int64_t most = kMost;
};

}  // namespace pmgpu::detail::tables
