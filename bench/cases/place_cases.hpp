#pragma once

#include "bench/harness/suite.hpp"

namespace pmgpu::bench {

/// An array on the disk gets a copy in PMem.
Result run_place_in(const Settings& settings);
/// And from that one, a copy in another file on the disk.
Result run_place_out(const Settings& settings);

}  // namespace pmgpu::bench
