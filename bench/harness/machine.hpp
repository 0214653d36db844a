#pragma once

#include <string>

#include "bench/harness/suite.hpp"

namespace pmgpu::bench {

struct Machine {
  Json description;
  /// Empty if the cases run on a GPU.
  std::string why_not_gpu;
};

/// Settles where the cases run, and their sizes. Where DRAM stands in for PMem, it also forces
/// cache-line flushing on, so that the cases pay what they would pay on the real thing.
Machine prepare_machine(Settings& settings);

}  // namespace pmgpu::bench
