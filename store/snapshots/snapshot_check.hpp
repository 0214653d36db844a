#pragma once

#include "store/upkeep/array_check.hpp"

namespace pmgpu::detail {

/// Verifies what the snapshots in `catalog` do not share with its objects, each block once.
void check_snapshots(const CheckRun& run, const Catalog& catalog);

}  // namespace pmgpu::detail
