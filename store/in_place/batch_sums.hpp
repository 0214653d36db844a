#pragma once

#include "store/arrays/stored_array.hpp"
#include "store/in_place/parity_log.hpp"
#include "store/in_place/redo_log.hpp"

namespace pmgpu::detail {

/// The pages of the array's checksum table as they will be after `patches`. They go into the log,
/// so that a replay cannot give damage a good checksum. `parity` is null if it has none.
TablePatches sum_batch(const StoredArray& array, const Patches& patches, ParityLog* parity);

}  // namespace pmgpu::detail
