#include "base/checksum/digest.hpp"

#include <cstring>
#include <random>

namespace pmgpu::detail {

Digest digest_block(const lanes::LaneKey& key, const std::byte* bytes, std::uint64_t block) {
  Digest sum;
  for (unsigned lane = 0; lane < lanes::kLanes; ++lane) {
    lanes::Share rows;
    for (unsigned row = 0; row < lanes::kRows; ++row) {
      std::memcpy(&rows[row], bytes + (((row * lanes::kLanes) + lane) * sizeof(lanes::Words)),
                  sizeof(lanes::Words));
    }
    sum += lanes::lane_digest(key, rows, (block * lanes::kLanes) + lane);
  }
  return sum;
}

std::uint64_t draw_digest_seed() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>()(source);
}

}  // namespace pmgpu::detail
