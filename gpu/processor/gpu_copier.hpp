#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "access/processor/processor.hpp"

namespace pmgpu::detail {

std::unique_ptr<Copier> make_gpu_copier(int device, int numa_node);

/// Marks the work that is on `stream` now. If that fails, the fence says "cannot <action>".
Fence fence_on(int device, cudaStream_t stream,
               std::string action = "finish the work on the stream");

}  // namespace pmgpu::detail
