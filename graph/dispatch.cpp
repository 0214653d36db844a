#include "graph/dispatch.hpp"

#include "access/cpu_processor.hpp"
#include "base/error.hpp"
#ifdef PMGPU_HAS_CUDA
#include "gpu/gpu_processor.hpp"
#endif

namespace pmgpu::detail {
namespace {

std::shared_ptr<Processor> open_gpu([[maybe_unused]] const RunOptions& options) {
#ifdef PMGPU_HAS_CUDA
  return std::make_shared<GpuProcessor>(options.gpu.value_or(0), options.access);
#else
  fail(Errc::no_gpu, "no GPU can be used: this pmgpu was built without CUDA");
#endif
}

}  // namespace

Backend::Backend(const RunOptions& options) {
  if (options.on == On::cpu && options.gpu) {
    fail(Errc::invalid_argument, "a GPU is named, but the work is to run on the CPU");
  }
  try {
    if (options.on != On::cpu) processor_ = open_gpu(options);
  } catch (const Error& error) {
    if (error.code() != Errc::no_gpu || options.on == On::gpu || options.gpu) throw;
    placement_.why_not_gpu = error.what();
  }
  if (!processor_) processor_ = std::make_shared<CpuProcessor>(options.access);
  placement_.on = processor_->is_gpu() ? On::gpu : On::cpu;
  placement_.processor = processor_->name();
}

std::unique_ptr<Engine> Backend::make_engine(EngineMakers::Maker EngineMakers::* which,
                                             const Graph& graph) const {
#ifdef PMGPU_HAS_CUDA
  if (processor_->is_gpu()) return (gpu_engines().*which)(graph, processor_);
#endif
  return (cpu_engines().*which)(graph, processor_);
}

std::unique_ptr<Generator> Backend::make_generator(const EdgeModel& model, const Scratch& scratch,
                                                   const Progress& progress) const {
#ifdef PMGPU_HAS_CUDA
  if (processor_->is_gpu()) return make_gpu_generator(model, processor_);
#endif
  return make_cpu_generator(model, scratch, progress);
}

}  // namespace pmgpu::detail
