#pragma once

#include <memory>

#include <pmgpu/namespace.hpp>

#include "store/store.hpp"

namespace pmgpu::detail {

/// Verifies what the snapshots in `catalog` do not share with its objects, each block once.
void check_snapshots(const std::shared_ptr<Store>& store, const Catalog& catalog,
                     const Writer* repairer, CheckReport& report);

}  // namespace pmgpu::detail
