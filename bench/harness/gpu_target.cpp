#include "bench/baselines/pinned_copy.hpp"
#include "bench/harness/target.hpp"
#include "bench/kernels/kernels.hpp"

namespace pmgpu::bench {

Target gpu_target() {
  const auto raw_pass = [](std::uint64_t bytes) {
    return [copy = std::make_shared<PinnedCopy>(bytes)] { copy->to_gpu(); };
  };
  const auto fill = [](std::span<Word> words, std::uint64_t seed) { fill_random(words, seed); };
  return {On::gpu, raw_pass, checks_on_gpu, fill, sum_words, load_words};
}

}  // namespace pmgpu::bench
