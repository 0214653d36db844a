#pragma once

// The data of the bandwidth cases: word i is random_at(seed, i).

#include <cstdint>
#include <functional>
#include <span>

#include <pmgpu/array.hpp>

namespace pmgpu::bench {

using Word = std::uint64_t;

inline std::span<Word> words_at(std::byte* memory, std::uint64_t bytes) {
  return {reinterpret_cast<Word*>(memory), bytes / sizeof(Word)};
}

void fill_random_on_host(std::span<Word> words, std::uint64_t seed);
Word sum_words_on_host(std::span<const Word> words);
/// What the first words add up to.
Word sum_on_host(std::uint64_t words, std::uint64_t seed);
bool holds_words(const Array& array, const std::function<Word(std::uint64_t index)>& expected);
bool holds_random_words(const Array& array, std::uint64_t seed);

}  // namespace pmgpu::bench
