#pragma once

#include <memory>

#include "bench/harness/suite.hpp"

namespace pmgpu::bench {

/// Two namespaces in PMem, of ten objects and of a million.
class CatalogRig;
std::shared_ptr<CatalogRig> make_catalog_rig(const Settings& settings);

Result run_catalog_commit(CatalogRig& rig);
/// The same with two of its own, on the disk.
Result run_catalog_on_disk(const Settings& settings);
Result run_catalog_refresh(CatalogRig& rig);
Result run_catalog_open(CatalogRig& rig);
Result run_catalog_space(CatalogRig& rig);

}  // namespace pmgpu::bench
