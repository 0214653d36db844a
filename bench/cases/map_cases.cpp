#include <pmgpu/gpu.cuh>

#include "base/stopwatch.hpp"
#include "bench/baselines/pinned_copy.hpp"
#include "bench/cases/gpu_cases.hpp"
#include "bench/harness/random_words.hpp"
#include "bench/harness/timing.hpp"
#include "bench/harness/workspace.hpp"
#include "bench/kernels/kernels.hpp"

namespace pmgpu::bench {

using namespace detail;

namespace {

void store_random_words(const Gpu& gpu, Workspace& space, std::uint64_t bytes, std::uint64_t seed) {
  Transaction transaction = space.ns().begin();
  auto map = gpu.map<Word>(transaction.create<Word>(space.object(), {bytes / sizeof(Word)}));
  fill_random({map.data(), map.size()}, seed);
  map.close(nullptr);
  transaction.commit();
}

}  // namespace

Result run_map_read(const Settings& settings) {
  constexpr std::uint64_t kSeed = 1;
  const Gpu gpu(0, {.path = Path::mapped});
  const std::uint64_t bytes = settings.sizes.pmem_bytes;
  Workspace space(settings.pmem);
  store_random_words(gpu, space, bytes, kSeed);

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

Result run_stream_read(const Settings& settings) {
  constexpr std::uint64_t kSeed = 1;
  const Gpu automatic;
  const Gpu mapping(0, {.path = Path::mapped});
  const std::uint64_t bytes = settings.sizes.pmem_bytes;
  Workspace space(settings.pmem);
  store_random_words(mapping, space, bytes, kSeed);

  std::vector<Word> sums;
  const auto sum_once = [&](const Gpu& gpu) {
    sums.push_back(0);
    gpu.stream<const Word>(space.ns().array(space.object()), nullptr,
                           [&](Ref<const Word> window, std::uint64_t) {
                             sums.back() += sum_words({window.data(), window.size()});
                           });
  };
  const Medians seconds =
      time_alternating([&] { sum_once(automatic); }, [&] { sum_once(mapping); }, {.count = 5});
  Result result = bandwidth(bytes, seconds, "the same stream by path mapped");
  result.verified = sums == std::vector(sums.size(), sum_on_host(bytes / sizeof(Word), kSeed));
  return result;
}

Result run_map_write(const Settings& settings) {
  const Gpu gpu(0, {.path = Path::mapped});
  const std::uint64_t bytes = settings.sizes.pmem_bytes;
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
