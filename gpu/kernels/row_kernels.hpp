#pragma once

#include <cuda_runtime_api.h>

#include "access/rows/row_passes.hpp"

namespace pmgpu::detail {

/// Queues a pass that has items.
void launch_row_pass(const RowWork& work, RowPass pass, cudaStream_t stream);

}  // namespace pmgpu::detail
