#include "bench/io/pattern.hpp"

#include "base/random.hpp"
#include "base/sizes.hpp"

namespace pmgpu::bench::io {
namespace {

constexpr std::size_t kBlockWords = detail::kBlockBytes / sizeof(Word);

Word pattern_at(std::uint64_t offset, std::size_t index, Word seed) {
  if (index % kBlockWords == 0) return kMark;
  return index % kBlockWords == 1 ? seed : detail::random_at(seed, offset + (index * sizeof(Word)));
}

}  // namespace

void fill_pattern(std::span<Word> words, std::uint64_t offset, Word seed) {
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = pattern_at(offset, i, seed);
}

std::optional<std::uint64_t> find_difference(std::span<const Word> words, std::uint64_t offset,
                                             std::optional<Word> seed) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Word own_seed = words[i - (i % kBlockWords) + 1];
    if (words[i] != pattern_at(offset, i, seed.value_or(own_seed)))
      return offset + (i * sizeof(Word));
  }
  return std::nullopt;
}

}  // namespace pmgpu::bench::io
