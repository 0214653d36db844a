#include "bench/kernels/graph_checks_on.hpp"
#include "graph/traverse/gpu_operators.cuh"

namespace pmgpu::bench {

std::unique_ptr<GraphChecks> checks_on_gpu(const detail::EdgeModel& model) {
  return std::make_unique<GraphChecksOn<detail::GpuOperators>>(
      model, std::make_shared<detail::GpuProcessor>(0, AccessOptions{}));
}

}  // namespace pmgpu::bench
