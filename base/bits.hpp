#pragma once

#include <bit>
#include <cstdint>

#include <pmgpu/detail/host_device.hpp>

namespace pmgpu::detail {

/// Of a word that is not zero.
PMGPU_HOST_DEVICE inline unsigned lowest_bit(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(word)) - 1;
#else
  return std::countr_zero(word);
#endif
}

PMGPU_HOST_DEVICE inline unsigned count_bits(std::uint32_t word) {
#ifdef __CUDA_ARCH__
  return __popc(word);
#else
  return std::popcount(word);
#endif
}

}  // namespace pmgpu::detail
