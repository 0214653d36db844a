#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string>

#include "access/checkpoint/capture.hpp"
#include "access/rows/row_kernels.hpp"

namespace pmgpu::detail {

/// Its GPU must be current whenever it is called.
std::unique_ptr<RowKernels> make_gpu_row_kernels(cudaStream_t stream);

/// Keeps `device` current while it lives. Its failures say "cannot <action>".
std::unique_ptr<Capturer> make_gpu_capturer(int device, cudaStream_t stream, std::string action);

}  // namespace pmgpu::detail
