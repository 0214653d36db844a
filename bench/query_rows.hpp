#pragma once

#include "bench/suite.hpp"
#include "bench/target.hpp"

namespace pmgpu::bench {

enum class TpchQuery : bool { q1, q6 };

Result run_query(const Settings& settings, const Target& target, TpchQuery which);

}  // namespace pmgpu::bench
