#include "gpu/processor/processor_choice.hpp"

#include "access/processor/cpu_processor.hpp"
#include "base/error.hpp"
#include "base/threads/parallel.hpp"
#include "gpu/processor/job_scale.hpp"
#ifdef PMGPU_HAS_CUDA
#include "gpu/processor/gpu_processor.hpp"
#endif

namespace pmgpu::detail {
namespace {

#ifdef PMGPU_HAS_CUDA

/// CUDA starts once for the whole process.
JobScale& job_scale() {
  static JobScale scale;
  return scale;
}

std::string reason_for_cpu(const Context& context, const CpuWork& work, std::uint64_t runs) {
  if (work.bytes > context.shared->open_host_account().limit()) return {};
  if (context.gpu_in_use) job_scale().note_cuda_start();
  const double seconds = work.set_up + (work.each_run * static_cast<double>(runs));
  return job_scale().reason_for_cpu(seconds / thread_count());
}

std::shared_ptr<Processor> open_gpu(Context context) {
  if (!context.gpu) context.gpu = context.gpu_in_use;
  auto gpu = std::make_shared<GpuProcessor>(context);
  job_scale().note_cuda_start();
  return gpu;
}

#else

std::string reason_for_cpu(const Context&, const CpuWork&, std::uint64_t) { return {}; }

std::shared_ptr<Processor> open_gpu(const Context&) {
  fail(Errc::no_gpu, "no GPU can be used: this pmgpu was built without CUDA");
}

#endif

}  // namespace

ChosenProcessor choose_processor(const RunOptions& options, std::optional<CpuWork> work) {
  if (options.on == On::cpu && options.gpu) {
    fail(Errc::invalid_argument, "a GPU is named, but the work is to run on the CPU");
  }
  const Context context(options);
  const bool is_free = options.on == On::automatic && !options.gpu;
  ChosenProcessor chosen;
  std::string& why_not_gpu = chosen.placement.why_not_gpu;
  if (is_free && work && options.runs && options.access.path != Path::p2p)
    why_not_gpu = reason_for_cpu(context, *work, *options.runs);
  try {
    if (options.on != On::cpu && why_not_gpu.empty()) chosen.processor = open_gpu(context);
  } catch (const Error& error) {
    if (error.code() != Errc::no_gpu || !is_free) throw;
    why_not_gpu = error.what();
  }
  if (!chosen.processor) chosen.processor = std::make_shared<CpuProcessor>(context);
  chosen.placement.on = chosen.processor->is_gpu() ? On::gpu : On::cpu;
  chosen.placement.processor = chosen.processor->name();
  return chosen;
}

}  // namespace pmgpu::detail
