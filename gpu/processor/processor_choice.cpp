#include "gpu/processor/processor_choice.hpp"

#include "access/processor/cpu_processor.hpp"
#include "base/error.hpp"
#ifdef PMGPU_HAS_CUDA
#include "gpu/processor/gpu_processor.hpp"
#endif

namespace pmgpu::detail {
namespace {

std::shared_ptr<Processor> open_gpu([[maybe_unused]] const Context& context) {
#ifdef PMGPU_HAS_CUDA
  return std::make_shared<GpuProcessor>(context);
#else
  fail(Errc::no_gpu, "no GPU can be used: this pmgpu was built without CUDA");
#endif
}

}  // namespace

ChosenProcessor choose_processor(const RunOptions& options) {
  if (options.on == On::cpu && options.gpu) {
    fail(Errc::invalid_argument, "a GPU is named, but the work is to run on the CPU");
  }
  const Context context(options);
  ChosenProcessor chosen;
  try {
    if (options.on != On::cpu) chosen.processor = open_gpu(context);
  } catch (const Error& error) {
    if (error.code() != Errc::no_gpu || options.on == On::gpu || options.gpu) throw;
    chosen.placement.why_not_gpu = error.what();
  }
  if (!chosen.processor) chosen.processor = std::make_shared<CpuProcessor>(context);
  chosen.placement.on = chosen.processor->is_gpu() ? On::gpu : On::cpu;
  chosen.placement.processor = chosen.processor->name();
  return chosen;
}

}  // namespace pmgpu::detail
