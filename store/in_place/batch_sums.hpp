#pragma once

#include "store/arrays/stored_array.hpp"
#include "store/in_place/redo_log.hpp"

namespace pmgpu::detail {

/// The pages of the array's checksum table as they will be after `patches`. They go into the log,
/// so that a replay cannot give damage a good checksum.
TablePatches sum_batch(const StoredArray& array, const Patches& patches);

}  // namespace pmgpu::detail
