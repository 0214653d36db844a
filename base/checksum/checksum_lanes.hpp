#pragma once

// CRC32C of one block, split over the 32 lanes of a warp so that their loads coalesce.
//
// A CRC is linear: it is the sum, over the block's words, of each word times x^(bits from it to the
// end), modulo the polynomial. The block is 8 rows of 128 words. A lane takes four columns, folds
// each down the rows by Horner's rule, and scales it by its distance to the end of a row.

#include <array>
#include <cstdint>

#include <pmgpu/detail/host_device.hpp>

#include "base/sizes.hpp"

namespace pmgpu::detail::lanes {

inline constexpr unsigned kLanes = 32;
inline constexpr unsigned kWordsPerLane = 4;
inline constexpr unsigned kColumns = kLanes * kWordsPerLane;
inline constexpr unsigned kRows = kBlockBytes / (4 * kColumns);

struct alignas(16) Words {
  std::array<std::uint32_t, kWordsPerLane> word;
};

/// What one lane holds of a block.
using Share = std::array<Words, kRows>;

/// Polynomials are bit-reflected: the top bit is x^0.
PMGPU_HOST_DEVICE constexpr std::uint32_t times_x(std::uint32_t value) {
  return (value >> 1U) ^ ((value & 1U) != 0 ? 0x82F63B78U : 0U);
}

PMGPU_HOST_DEVICE constexpr std::uint32_t multiply(std::uint32_t left, std::uint32_t right) {
  std::uint32_t product = 0;
  for (unsigned bit = 0; bit < 32; ++bit, right = times_x(right)) {
    if (((left << bit) & 0x80000000U) != 0) product ^= right;
  }
  return product;
}

struct Tables {
  /// [byte position][byte] times x^(bits in a row)
  std::array<std::uint32_t, std::size_t{4} * 256> down_one_row;
  /// x^(bits from the start of the column's word to the end of the row)
  std::array<std::uint32_t, kColumns> to_end_of_row;
};

constexpr Tables make_tables() {
  Tables tables{};
  std::uint32_t power = 0x80000000U;
  for (unsigned column = kColumns; column-- > 0;) {
    for (unsigned bit = 0; bit < 32; ++bit) power = times_x(power);
    tables.to_end_of_row[column] = power;
  }
  for (unsigned entry = 0; entry < tables.down_one_row.size(); ++entry) {
    tables.down_one_row[entry] = multiply((entry % 256) << (8 * (entry / 256)), power);
  }
  return tables;
}

PMGPU_HOST_DEVICE inline Share load_share(const Words* block, unsigned lane) {
  Share rows;
  for (unsigned row = 0; row < kRows; ++row) rows[row] = block[(row * kLanes) + lane];
  return rows;
}

/// The block's CRC32C is the exclusive or of this over all lanes.
PMGPU_HOST_DEVICE inline std::uint32_t lane_share(const Tables& tables, Share rows, unsigned lane) {
  // CRC32C inverts the first 32 bits of the message, and the result.
  const std::uint32_t inversion = lane == 0 ? ~0U : 0U;
  rows[0].word[0] ^= inversion;

  std::uint32_t share = inversion;
  for (unsigned column = 0; column < kWordsPerLane; ++column) {
    std::uint32_t sum = rows[0].word[column];
    for (unsigned row = 1; row < kRows; ++row) {
      const auto& table = tables.down_one_row;
      sum = rows[row].word[column] ^ table[sum & 255U] ^ table[256 + ((sum >> 8U) & 255U)] ^
            table[512 + ((sum >> 16U) & 255U)] ^ table[768 + (sum >> 24U)];
    }
    share ^= multiply(sum, tables.to_end_of_row[(lane * kWordsPerLane) + column]);
  }
  return share;
}

}  // namespace pmgpu::detail::lanes
