#include "graph/cpu_operators.hpp"
#include "graph/engines_on.hpp"

namespace pmgpu::detail {

EngineMakers cpu_engines() { return engines_on<CpuOperators>(); }

}  // namespace pmgpu::detail
