#pragma once

#include <string_view>

#include "gpu/processor/cuda_calls.hpp"

namespace pmgpu::detail {

struct LaunchShape {
  unsigned grid = 0;
  unsigned threads = 0;
  cudaStream_t stream = nullptr;
  /// All blocks are resident at once, or the launch fails; so they may wait for each other.
  bool cooperative = false;
  std::size_t shared_bytes = 0;
};

/// Unlike <<<...>>> and cudaGetLastError, it neither reports nor clears an error of the caller's.
template <class... Parameters, class... Arguments>
void launch(std::string_view action, void (*kernel)(Parameters...), LaunchShape shape,
            const Arguments&... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = shape.grid;
  config.blockDim = shape.threads;
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = shape.stream;
  cudaLaunchAttribute cooperative{};
  if (shape.cooperative) {
    cooperative.id = cudaLaunchAttributeCooperative;
    cooperative.val.cooperative = 1;
    config.attrs = &cooperative;
    config.numAttrs = 1;
  }
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), action);
}

}  // namespace pmgpu::detail
