#pragma once

#include <cuda_runtime_api.h>

#include "access/records/index_load.hpp"

namespace pmgpu::detail {

/// Queues one that has items.
void launch_index_load(const IndexLoad& work, cudaStream_t stream);

}  // namespace pmgpu::detail
