#include "bench/random_words.hpp"

#include <atomic>

#include "base/parallel.hpp"
#include "base/random.hpp"

namespace pmgpu::bench {
namespace {

using namespace detail;

constexpr std::uint64_t kWordsPerStep = 1U << 17U;

}  // namespace

std::uint64_t bytes_for(const Settings& settings) { return settings.quick ? 1_GiB : 8_GiB; }

Result bandwidth(std::uint64_t bytes, Medians seconds, std::string baseline) {
  const double gigabytes = static_cast<double>(bytes) / 1e9;
  return {.value = gigabytes / seconds.work,
          .unit = "GB/s",
          .baseline = std::move(baseline),
          .baseline_value = gigabytes / seconds.baseline,
          .ratio = seconds.baseline / seconds.work,
          .details = {{"bytes", bytes}}};
}

Result duration(Medians seconds, double per_second, std::string unit, std::string baseline) {
  return {.value = seconds.work * per_second,
          .unit = std::move(unit),
          .baseline = std::move(baseline),
          .baseline_value = seconds.baseline * per_second,
          .ratio = seconds.baseline / seconds.work};
}

Word sum_on_host(std::uint64_t words, std::uint64_t seed) {
  std::atomic<Word> sum{0};
  parallel_for(words, kWordsPerStep, [&](std::uint64_t begin, std::uint64_t end) {
    Word part = 0;
    for (std::uint64_t i = begin; i < end; ++i) part += random_at(seed, i);
    sum += part;
  });
  return sum;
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
