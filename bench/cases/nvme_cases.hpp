#pragma once

#include <memory>

#include "bench/harness/suite.hpp"
#include "bench/harness/target.hpp"

namespace pmgpu::bench {

/// A buffer in the processor's memory, and its copy on the disk.
class DiskRig;
std::shared_ptr<DiskRig> make_disk_rig(const Settings& settings, const Target& target);

Result run_nvme_read(DiskRig& rig);
/// It has no CPU twin.
Result run_nvme_cufile(DiskRig& rig);
Result run_nvme_write(DiskRig& rig);

}  // namespace pmgpu::bench
