#pragma once

#include "bench/harness/graph_rig.hpp"

namespace pmgpu::bench {

Result run_bfs(GraphRig& rig, const Target& target);
/// On the disk with a copy in PMem, against PMem alone.
Result run_placed_bfs(GraphRig& rig);
Result run_sssp(GraphRig& rig, const Target& target);
Result run_pagerank(GraphRig& rig, const Target& target);
Result run_components(GraphRig& rig, const Target& target);

}  // namespace pmgpu::bench
