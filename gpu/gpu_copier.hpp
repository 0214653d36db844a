#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "access/processor.hpp"

namespace pmgpu::detail {

std::unique_ptr<Copier> make_gpu_copier(int device, int numa_node);

/// Marks the work that is on `stream` now.
Fence fence_on(int device, cudaStream_t stream);

}  // namespace pmgpu::detail
