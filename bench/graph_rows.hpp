#pragma once

#include "bench/graph_rig.hpp"

namespace pmgpu::bench {

Result run_bfs(const Settings& settings, const Target& target, GraphModel model);
Result run_sssp(const Settings& settings, const Target& target);
Result run_pagerank(const Settings& settings, const Target& target);
Result run_components(const Settings& settings, const Target& target);

}  // namespace pmgpu::bench
