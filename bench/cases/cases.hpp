#pragma once

#include <vector>

#include "bench/harness/suite.hpp"

namespace pmgpu::bench {

/// docs/performance.md has their methods.
std::vector<Case> all_cases();

}  // namespace pmgpu::bench
