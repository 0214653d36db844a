#pragma once

// Each call waits for its kernel.

#include <cstdint>
#include <span>

namespace pmgpu::bench {

/// Sets word i to random_at(seed, first + i). The words are the GPU's, and an even number.
void fill_random(std::span<std::uint64_t> words, std::uint64_t seed, std::uint64_t first = 0);

/// Modulo 2^64.
std::uint64_t sum_words(std::span<const std::uint64_t> words);
/// The same kernel alone, with no copy of its result.
void load_words(std::span<const std::uint64_t> words);

}  // namespace pmgpu::bench
