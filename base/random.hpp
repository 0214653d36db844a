#pragma once

#include <cstdint>

#include <pmgpu/detail/host_device.hpp>

namespace pmgpu::detail {

/// Number `index` of the SplitMix64 sequence that starts at `seed`. It needs no state, so every
/// thread on either processor can draw any number of the sequence.
PMGPU_HOST_DEVICE constexpr std::uint64_t random_at(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = seed + ((index + 1) * 0x9E3779B97F4A7C15ULL);
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBULL;
  return bits ^ (bits >> 31U);
}

}  // namespace pmgpu::detail
