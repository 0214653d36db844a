#pragma once

// A keyed digest of 128 bits that tells whether bytes have changed. A CRC would miss one change in
// 2^32, and some every time.
//
// A block is dealt to 32 lanes as for its CRC. Each lane hashes its 128 bytes with four passes of
// NH, the hash inside UMAC: under a random key, two inputs agree in all four with a chance of
// 2^-128. The passes are mixed with the lane's place into 128 bits, and lanes and blocks add up.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/checksum/checksum_lanes.hpp"
#include "base/random.hpp"

namespace pmgpu::detail {

struct alignas(16) Digest {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  PMGPU_HOST_DEVICE void operator+=(const Digest& other) {
    low += other.low;
    high += other.high;
  }
  PMGPU_HOST_DEVICE bool operator==(const Digest& other) const {
    return low == other.low && high == other.high;
  }
};

namespace lanes {

inline constexpr unsigned kPasses = 4;

/// Pass p pairs row r of the data with row r + p of the key.
using LaneKey = std::array<Words, kRows + kPasses - 1>;

/// All lanes share it: their places keep them apart.
PMGPU_HOST_DEVICE inline LaneKey make_key(std::uint64_t seed) {
  LaneKey key{};
  for (unsigned row = 0; row < key.size(); ++row) {
    for (unsigned column = 0; column < kWordsPerLane; ++column) {
      key[row].word[column] =
          static_cast<std::uint32_t>(random_at(seed, (row * kWordsPerLane) + column));
    }
  }
  return key;
}

/// `place` is 32 times the block's number, plus the lane.
PMGPU_HOST_DEVICE inline Digest lane_digest(const LaneKey& key, const Share& rows,
                                            std::uint64_t place) {
  std::array<std::uint64_t, kPasses> sums{};
  for (unsigned row = 0; row < kRows; ++row) {
    for (unsigned pass = 0; pass < kPasses; ++pass) {
      const auto& data = rows[row].word;
      const auto& pad = key[row + pass].word;
      sums[pass] += std::uint64_t{data[0] + pad[0]} * (data[1] + pad[1]);
      sums[pass] += std::uint64_t{data[2] + pad[2]} * (data[3] + pad[3]);
    }
  }
  return {random_at(random_at(sums[0], place), sums[1]),
          random_at(random_at(sums[2], place), sums[3])};
}

}  // namespace lanes

/// Of one whole block, which is number `block` of those that are added up.
Digest digest_block(const lanes::LaneKey& key, const std::byte* bytes, std::uint64_t block = 0);

/// From the system's entropy.
std::uint64_t draw_digest_seed();

}  // namespace pmgpu::detail
