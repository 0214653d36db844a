#include <atomic>

#include <pmgpu/gpu.cuh>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "bench/kernels.hpp"
#include "bench/pinned_copy.hpp"
#include "bench/rows.hpp"
#include "bench/workspace.hpp"

namespace pmgpu::bench {
namespace {

using namespace detail;
using Word = std::uint64_t;

constexpr std::uint64_t kWordsPerStep = 1U << 17U;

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
  std::atomic<bool> right{true};
  parallel_for(array.size(), kWordsPerStep, [&](std::uint64_t begin, std::uint64_t end) {
    std::vector<Word> words(end - begin);
    array.read<Word>(begin, words);
    for (std::uint64_t i = begin; i < end; ++i) {
      if (words[i - begin] != random_at(seed, i)) right = false;
    }
  });
  return right;
}

}  // namespace

Result run_map_read(const Settings& settings) {
  constexpr std::uint64_t kSeed = 1;
  const Gpu gpu(0, {.path = Path::mapped});
  const std::uint64_t bytes = bytes_for(settings);
  Workspace space(settings.pmem);
  Transaction transaction = space.ns().begin();
  auto filling = gpu.map<Word>(transaction.create<Word>(space.object(), {bytes / sizeof(Word)}));
  fill_random({filling.data(), filling.size()}, kSeed);
  filling.close(nullptr);
  transaction.commit();

  const Stopwatch mapping;
  const auto map = gpu.map<const Word>(space.ns().array(space.object()));
  const double map_seconds = mapping.seconds();
  const PinnedCopy copy(bytes);
  std::vector<Word> sums;
  const Medians seconds = time_alternating(
      [&] { sums.push_back(sum_words({map.data(), map.size()})); }, [&] { copy.to_gpu(); });

  Result result = bandwidth(bytes, seconds, "pinned copy to the GPU");
  result.verified = sums == std::vector(sums.size(), sum_on_host(map.size(), kSeed));
  result.details["register_and_verify_seconds"] = map_seconds;
  return result;
}

Result run_map_write(const Settings& settings) {
  const Gpu gpu(0, {.path = Path::mapped});
  const std::uint64_t bytes = bytes_for(settings);
  Workspace space(settings.pmem);
  Transaction transaction = space.ns().begin();
  auto map = gpu.map<Word>(transaction.create<Word>(space.object(), {bytes / sizeof(Word)}));
  const PinnedCopy copy(bytes);
  std::uint64_t seed = 0;
  const Medians seconds = time_alternating([&] { fill_random({map.data(), map.size()}, ++seed); },
                                           [&] { copy.from_gpu(); });
  const Stopwatch committing;
  map.close(nullptr);
  transaction.commit();

  Result result = bandwidth(bytes, seconds, "pinned copy from the GPU");
  result.details["close_and_commit_seconds"] = committing.seconds();
  result.verified = holds_random_words(space.ns().array(space.object()), seed);
  return result;
}

}  // namespace pmgpu::bench
