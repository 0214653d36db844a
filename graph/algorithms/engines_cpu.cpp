#include "graph/algorithms/engines_on.hpp"
#include "graph/traverse/cpu_operators.hpp"

namespace pmgpu::detail {

EngineMakers cpu_engines() { return engines_on<CpuOperators>(); }

}  // namespace pmgpu::detail
