#include <algorithm>
#include <numeric>
#include <random>

#include <pmgpu/checkpoint.cuh>

#include "base/stopwatch.hpp"
#include "bench/gpu_buffer.hpp"
#include "bench/gpu_rows.hpp"
#include "bench/kernels.hpp"
#include "bench/pinned_copy.hpp"
#include "bench/random_words.hpp"
#include "bench/timing.hpp"
#include "bench/workspace.hpp"
#include "bench/write_kernels.hpp"

namespace pmgpu::bench {

using namespace detail;

namespace {

Result run_checkpoint(const Settings& settings, unsigned percent_changed) {
  const std::uint64_t bytes = settings.sizes.pmem_bytes;
  const Gpu gpu(0, {.path = Path::mapped});
  const GpuBuffer<Word> words(bytes / sizeof(Word));
  Workspace space(settings.pmem);
  Checkpoint checkpoint(gpu, space.ns(), space.object());
  checkpoint.add("words", words.span());

  std::uint64_t step = 0;
  fill_random(words.span(), step);
  std::vector<std::uint64_t> seeds(words.span().size() / kTileWords, step);
  std::vector<std::uint64_t> tiles(seeds.size());
  std::iota(tiles.begin(), tiles.end(), 0);
  const GpuBuffer<std::uint64_t> chosen(tiles.size() * percent_changed / 100);
  std::mt19937_64 random(1);
  const auto change = [&] {
    std::shuffle(tiles.begin(), tiles.end(), random);
    const auto picked = std::span(tiles).first(chosen.span().size());
    ++step;
    for (const std::uint64_t tile : picked) seeds[tile] = step;
    chosen.upload(picked);
    refill_tiles(words.data(), chosen.span(), step);
    check_cuda(cudaStreamSynchronize(nullptr), "change the buffer");
  };
  double stream_seconds = 0;
  const auto save = [&] {
    const Stopwatch watch;
    checkpoint.save(step, nullptr);
    check_cuda(cudaStreamSynchronize(nullptr), "capture a checkpoint");
    stream_seconds = watch.seconds();
    checkpoint.wait();
  };

  // The first save into each of the two places allocates and registers it.
  const Stopwatch first;
  save();
  const double first_seconds = first.seconds();
  const PinnedCopy copy(bytes);
  std::uint64_t written = 0;
  const auto before_work = [&] {
    change();
    written = gpu.counters().bytes_written;
  };
  Result result =
      duration(time_alternating(save, [&] { copy.from_gpu(); }, {.before_work = before_work}), 1e3,
               "ms", "pinned copy of it all from the GPU");
  result.details["bytes"] = bytes;
  result.details["first_save_seconds"] = first_seconds;
  result.details["last_save_bytes_moved"] = gpu.counters().bytes_written - written;
  result.details["last_save_stream_ms"] = stream_seconds * 1e3;
  result.verified =
      holds_words(space.ns().group(space.object()).array("words"),
                  [&](std::uint64_t i) { return random_at(seeds[i / kTileWords], i); });
  return result;
}

}  // namespace

Result run_checkpoint_full(const Settings& settings) { return run_checkpoint(settings, 100); }
Result run_checkpoint_delta(const Settings& settings) { return run_checkpoint(settings, 1); }

}  // namespace pmgpu::bench
