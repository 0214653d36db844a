#pragma once

// Bytes at any address as whole words, for the host and for kernels. Not part of the API.

#include <cstdint>
#include <cstring>

#include <pmgpu/records.hpp>

namespace pmgpu::detail {

PMGPU_HOST_DEVICE constexpr std::uint64_t words_for(std::uint64_t bytes) { return (bytes + 7) / 8; }

/// Bytes past the end count as zeros, and are not read.
PMGPU_HOST_DEVICE inline std::uint64_t word_of(ByteView bytes, std::uint64_t index) {
  const auto* const start = static_cast<const unsigned char*>(bytes.data) + (8 * index);
  const std::uint64_t left = bytes.size - (8 * index);
  std::uint64_t word = 0;
  if (left >= 8 && reinterpret_cast<std::uintptr_t>(start) % 8 == 0) {
    std::memcpy(&word, __builtin_assume_aligned(start, 8), 8);
    return word;
  }
  for (unsigned i = 0; i < 8 && i < left; ++i) word |= std::uint64_t{start[i]} << (8 * i);
  return word;
}

/// A group of one, with the calls of a cooperative group.
struct LoneThread {
  PMGPU_HOST_DEVICE static unsigned thread_rank() { return 0; }
  PMGPU_HOST_DEVICE static unsigned size() { return 1; }
  PMGPU_HOST_DEVICE static void sync() {}
  PMGPU_HOST_DEVICE static std::uint64_t shfl(std::uint64_t value, int /*rank*/) { return value; }
};

}  // namespace pmgpu::detail
