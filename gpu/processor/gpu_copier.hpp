#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "access/processor/processor.hpp"

namespace pmgpu::detail {

/// They share one stream.
std::vector<std::unique_ptr<Copier>> make_gpu_copiers(int device, int numa_node, unsigned count);

/// Marks the work that is on `stream` now. If that fails, the fence says "cannot <action>".
Fence fence_on(int device, cudaStream_t stream,
               std::string action = "finish the work on the stream");

}  // namespace pmgpu::detail
