#pragma once

// What the link gives by the size of a transfer, with no storage behind it.

#include "bench/harness/suite.hpp"
#include "bench/harness/target.hpp"

namespace pmgpu::bench {

enum class Route { pageable, pinned, mapped, duplex };

Result run_transfer(const Settings& settings, const Target& target, Route route);
Result run_pinning(const Settings& settings, const Target& target);

}  // namespace pmgpu::bench
