#include "bench/harness/random_words.hpp"

#include <atomic>

#include "base/random.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::bench {
namespace {

using namespace detail;

constexpr std::uint64_t kWordsPerStep = 1U << 17U;

template <class WordAt>
Word sum_in_parallel(std::uint64_t words, const WordAt& word_at) {
  std::atomic<Word> sum{0};
  parallel_for(words, kWordsPerStep, [&](std::uint64_t begin, std::uint64_t end) {
    Word part = 0;
    for (std::uint64_t i = begin; i < end; ++i) part += word_at(i);
    sum += part;
  });
  return sum;
}

}  // namespace

void fill_random_on_host(std::span<Word> words, std::uint64_t seed) {
  parallel_for(words.size(), kWordsPerStep, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t i = begin; i < end; ++i) words[i] = random_at(seed, i);
  });
}

Word sum_words_on_host(std::span<const Word> words) {
  return sum_in_parallel(words.size(), [words](std::uint64_t i) { return words[i]; });
}

Word sum_on_host(std::uint64_t words, std::uint64_t seed) {
  return sum_in_parallel(words, [seed](std::uint64_t i) { return random_at(seed, i); });
}

bool holds_random_words(const Array& array, std::uint64_t seed) {
  return holds_words(array, [seed](std::uint64_t index) { return random_at(seed, index); });
}

bool holds_words(const Array& array, const std::function<Word(std::uint64_t)>& expected) {
  std::atomic<bool> right{true};
  parallel_for(array.size(), kWordsPerStep, [&](std::uint64_t begin, std::uint64_t end) {
    std::vector<Word> words(end - begin);
    array.read<Word>(begin, words);
    for (std::uint64_t i = begin; i < end; ++i) {
      if (words[i - begin] != expected(i)) right = false;
    }
  });
  return right;
}

}  // namespace pmgpu::bench
