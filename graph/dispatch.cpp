#include "graph/dispatch.hpp"

namespace pmgpu::detail {

std::unique_ptr<Engine> Backend::make_engine(EngineMakers::Maker EngineMakers::* which,
                                             const Graph& graph) const {
#ifdef PMGPU_HAS_CUDA
  if (chosen_.processor->is_gpu()) return (gpu_engines().*which)(graph, chosen_.processor);
#endif
  return (cpu_engines().*which)(graph, chosen_.processor);
}

std::unique_ptr<Generator> Backend::make_generator(const EdgeModel& model, const Scratch& scratch,
                                                   const Progress& progress) const {
#ifdef PMGPU_HAS_CUDA
  if (chosen_.processor->is_gpu()) return make_gpu_generator(model, chosen_.processor);
#endif
  return make_cpu_generator(model, scratch, progress);
}

}  // namespace pmgpu::detail
