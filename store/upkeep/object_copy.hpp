#pragma once

#include <pmgpu/maintenance.hpp>

#include "store/upkeep/copy_source.hpp"

namespace pmgpu::detail {

/// As copy_objects. `open_source` gives a reader of the newest commit each time, and `open_target`
/// is called once the source is known to have the names.
CopyReport copy_between(const OpenStore& open_source, const OpenStore& open_target,
                        const CopyOptions& options);

}  // namespace pmgpu::detail
