#include <pmgpu/gpu.cuh>

#include "base/stopwatch.hpp"
#include "bench/kernels.hpp"
#include "bench/pinned_copy.hpp"
#include "bench/random_words.hpp"
#include "bench/rows.hpp"
#include "bench/workspace.hpp"

namespace pmgpu::bench {

using namespace detail;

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
