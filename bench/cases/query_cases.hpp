#pragma once

#include <pmgpu/table_writer.hpp>

#include "bench/harness/suite.hpp"
#include "bench/harness/target.hpp"
#include "bench/harness/workspace.hpp"

namespace pmgpu::bench {

/// A generated `lineitem` in PMem.
struct TableRig {
  explicit TableRig(const Settings& settings);

  LineitemOptions options;
  Workspace pmem;
  double build_seconds = 0;
};

Result run_q6(TableRig& rig, const Target& target);
Result run_q1(TableRig& rig, const Target& target);

}  // namespace pmgpu::bench
