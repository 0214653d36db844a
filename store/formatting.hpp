#pragma once

#include <pmgpu/namespace.hpp>

#include "base/medium.hpp"
#include "store/superblock.hpp"

namespace pmgpu::detail {

/// Checks that `medium` may be overwritten, sizes it and durably wipes its header. Returns the
/// superblock of generation 0, from which the first commit follows.
Superblock prepare_for_format(Medium& medium, const CreateOptions& options);

}  // namespace pmgpu::detail
