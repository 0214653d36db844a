#pragma once

#include <cuda_runtime_api.h>

#include <span>

#include "base/copy.hpp"

namespace pmgpu::detail {

/// Queues many small copies as one launch. The list and its addresses are the current device's.
void launch_copies(std::span<const Copy> copies, cudaStream_t stream);

}  // namespace pmgpu::detail
