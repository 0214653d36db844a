#pragma once

#include "bench/suite.hpp"

namespace pmgpu::bench {

/// Describes what the rows will run on. Where DRAM stands in for PMem, it also forces cache-line
/// flushing on, so that the rows pay what they would pay on the real thing.
Json prepare_machine(const Settings& settings);

}  // namespace pmgpu::bench
