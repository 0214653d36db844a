#include "bench/pinned_copy.hpp"
#include "bench/rows.hpp"

namespace pmgpu::bench {

Target gpu_target(const Settings& settings) {
  const auto raw_pass = [](std::uint64_t bytes) {
    return [copy = std::make_shared<PinnedCopy>(bytes)] { copy->to_gpu(); };
  };
  return {On::gpu, settings.quick ? 22U : 26U, raw_pass, checks_on_gpu,
          settings.quick ? 20'000'000U : 600'000'000U};
}

}  // namespace pmgpu::bench
