#pragma once

#include "bench/suite.hpp"
#include "bench/target.hpp"

namespace pmgpu::bench {

Result run_nvme_read(const Settings& settings, const Target& target);
Result run_nvme_write(const Settings& settings, const Target& target);
/// It has no CPU twin.
Result run_nvme_cufile(const Settings& settings, const Target& target);

}  // namespace pmgpu::bench
