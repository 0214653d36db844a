#include "graph/algorithms/engines_on.hpp"
#include "graph/traverse/gpu_operators.cuh"

namespace pmgpu::detail {

EngineMakers gpu_engines() { return engines_on<GpuOperators>(); }

}  // namespace pmgpu::detail
