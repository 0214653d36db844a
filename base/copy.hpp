#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <pmgpu/detail/host_device.hpp>

namespace pmgpu::detail {

struct Copy {
  const std::byte* source = nullptr;
  std::byte* target = nullptr;
  std::uint64_t bytes = 0;
};

template <std::size_t kWidth>
PMGPU_HOST_DEVICE void copy_in_words(const Copy& copy, unsigned thread, unsigned threads) {
  struct alignas(kWidth) Word {
    std::array<std::byte, kWidth> bytes;
  };
  const std::uint64_t to_boundary = -reinterpret_cast<std::uintptr_t>(copy.source) % kWidth;
  const std::uint64_t head = to_boundary < copy.bytes ? to_boundary : copy.bytes;
  const std::uint64_t words = (copy.bytes - head) / kWidth;
  const std::uint64_t tail = head + (words * kWidth);
  for (std::uint64_t i = thread; i < head; i += threads) copy.target[i] = copy.source[i];
  for (std::uint64_t i = thread; i < words; i += threads) {
    reinterpret_cast<Word*>(copy.target + head)[i] =
        reinterpret_cast<const Word*>(copy.source + head)[i];
  }
  for (auto i = tail + thread; i < copy.bytes; i += threads) copy.target[i] = copy.source[i];
}

/// One thread's share of a copy, in the widest words that both ends allow.
PMGPU_HOST_DEVICE inline void copy_share(const Copy& copy, unsigned thread, unsigned threads) {
  const std::uintptr_t skew =
      reinterpret_cast<std::uintptr_t>(copy.source) ^ reinterpret_cast<std::uintptr_t>(copy.target);
  if (skew % 16 == 0) return copy_in_words<16>(copy, thread, threads);
  if (skew % 8 == 0) return copy_in_words<8>(copy, thread, threads);
  if (skew % 4 == 0) return copy_in_words<4>(copy, thread, threads);
  copy_in_words<1>(copy, thread, threads);
}

}  // namespace pmgpu::detail
