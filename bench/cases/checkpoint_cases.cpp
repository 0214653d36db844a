#include <algorithm>
#include <numeric>
#include <random>

#include <pmgpu/checkpoint.cuh>

#include "base/stopwatch.hpp"
#include "bench/baselines/pinned_copy.hpp"
#include "bench/cases/gpu_cases.hpp"
#include "bench/harness/gpu_buffer.hpp"
#include "bench/harness/random_words.hpp"
#include "bench/harness/timing.hpp"
#include "bench/harness/workspace.hpp"
#include "bench/kernels/kernels.hpp"
#include "bench/kernels/write_kernels.hpp"

namespace pmgpu::bench {

using namespace detail;

/// A buffer on the GPU, and its checkpoint in PMem.
class CheckpointRig {
 public:
  explicit CheckpointRig(const Settings& settings)
      : pmem_(settings.pmem),
        words_(settings.sizes.pmem_bytes / sizeof(Word)),
        seeds_(words_.span().size() / kTileWords, step_),
        space_(settings.pmem),
        checkpoint_(gpu_, space_.ns(), space_.object()),
        copy_(settings.sizes.pmem_bytes) {
    checkpoint_.add("words", words_.span());
    fill_random(words_.span(), step_);
    // The first save into each of the two places allocates and registers it.
    const Stopwatch first;
    save();
    first_seconds_ = first.seconds();
  }

  Result time(unsigned percent_changed) {
    const GpuBuffer<std::uint64_t> chosen(seeds_.size() * percent_changed / 100);
    std::uint64_t written = 0;
    const auto before_work = [&] {
      change(chosen);
      written = gpu_.counters().bytes_written;
    };
    Result result = duration(
        time_alternating([&] { save(); }, [&] { copy_.from_gpu(); }, {.before_work = before_work}),
        1e3, "ms", "pinned copy of it all from the GPU");
    result.details["bytes"] = words_.span().size_bytes();
    result.details["first_save_seconds"] = first_seconds_;
    result.details["last_save_bytes_moved"] = gpu_.counters().bytes_written - written;
    result.details["last_save_stream_ms"] = stream_seconds_ * 1e3;
    result.verified = holds_the_words(space_);
    return result;
  }

  Result time_against_no_parity() {
    Workspace plain_space(own_folder(pmem_), Workspace::Name::none, {.parity = false});
    Checkpoint plain(gpu_, plain_space.ns(), plain_space.object());
    plain.add("words", words_.span());
    const auto save_plain = [&] {
      plain.save(step_, nullptr);
      plain.wait();
    };
    save_plain();
    const GpuBuffer<std::uint64_t> chosen(seeds_.size());
    Result result = duration(
        time_alternating([&] { save(); }, save_plain, {.before_work = [&] { change(chosen); }}),
        1e3, "ms", "the same without parity");
    result.details["bytes"] = words_.span().size_bytes();
    result.verified = holds_the_words(space_) && holds_the_words(plain_space);
    return result;
  }

 private:
  /// The check is for the parity.
  bool holds_the_words(Workspace& space) const {
    return holds_words(space.ns().group(space.object()).array("words"),
                       [&](std::uint64_t i) { return random_at(seeds_[i / kTileWords], i); }) &&
           (!std::filesystem::is_directory(pmem_) || space.ns().check().ok());
  }

  /// Refills as many random tiles as `chosen` has room for.
  void change(const GpuBuffer<std::uint64_t>& chosen) {
    std::vector<std::uint64_t> tiles(seeds_.size());
    std::iota(tiles.begin(), tiles.end(), 0);
    std::shuffle(tiles.begin(), tiles.end(), std::mt19937_64(++step_));
    tiles.resize(chosen.span().size());
    for (const std::uint64_t tile : tiles) seeds_[tile] = step_;
    chosen.upload(tiles);
    refill_tiles(words_.data(), chosen.span(), step_);
    check_cuda(cudaStreamSynchronize(nullptr), "change the buffer");
  }

  void save() {
    const Stopwatch watch;
    checkpoint_.save(step_, nullptr);
    check_cuda(cudaStreamSynchronize(nullptr), "capture a checkpoint");
    stream_seconds_ = watch.seconds();
    checkpoint_.wait();
  }

  Gpu gpu_{0, {.path = Path::mapped}};
  std::string pmem_;
  GpuBuffer<Word> words_;
  std::uint64_t step_ = 0;
  std::vector<std::uint64_t> seeds_;  // of each tile
  Workspace space_;
  Checkpoint checkpoint_;
  PinnedCopy copy_;
  double first_seconds_ = 0;
  double stream_seconds_ = 0;
};

std::shared_ptr<CheckpointRig> make_checkpoint_rig(const Settings& settings) {
  return std::make_shared<CheckpointRig>(settings);
}

Result run_checkpoint_full(CheckpointRig& rig) { return rig.time(100); }
Result run_checkpoint_delta(CheckpointRig& rig) { return rig.time(1); }
Result run_commit_parity(CheckpointRig& rig) { return rig.time_against_no_parity(); }

}  // namespace pmgpu::bench
