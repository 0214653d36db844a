#include <pmgpu/graph_writer.hpp>

#include "base/error.hpp"
#include "base/os/host_memory.hpp"
#include "base/threads/parallel.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "graph/build/light_lists.hpp"
#include "graph/generate/generator.hpp"

namespace pmgpu {

using namespace detail;

namespace {

void require_feasible(const GenerateOptions& options) {
  if (options.scale < 1 || options.scale > 31) {
    fail(Errc::invalid_argument, "the scale must be from 1 to 31, not {}", options.scale);
  }
  if (options.edge_factor < 1 || options.edge_factor > 1024) {
    fail(Errc::invalid_argument, "the edge factor must be from 1 to 1024, not {}",
         options.edge_factor);
  }
  constexpr std::uint64_t kBytesPerVertex = 32;
  const std::uint64_t needed = kBytesPerVertex << options.scale;
  if (const std::uint64_t available = available_host_memory(); needed > available) {
    fail(Errc::over_budget,
         "scale {} needs {} of host memory for its vertices, and {} is available", options.scale,
         format_size(needed), format_size(available));
  }
}

std::unique_ptr<Generator> generator_for(
    [[maybe_unused]] const std::shared_ptr<Processor>& processor, const EdgeModel& model,
    const Scratch& scratch, const Progress& progress) {
#ifdef PMGPU_HAS_CUDA
  if (processor->is_gpu()) return make_gpu_generator(model, processor);
#endif
  return make_cpu_generator(model, scratch, progress);
}

}  // namespace

Placement generate_graph(Transaction& transaction, std::string_view name,
                         const GenerateOptions& options) {
  require_feasible(options);
  transaction.require_unused(name);
  const EdgeModel model(options);
  RunOptions once = options.run;
  once.runs = 1;
  const ChosenProcessor chosen =
      choose_processor(once, CpuWork{.each_run = static_cast<double>(model.edges()) * 400e-9});
  const Scratch scratch = make_scratch(make_host_budget(0, Context(once)), options.temp_dir);
  const auto generator = generator_for(chosen.processor, model, scratch, options.progress);

  const std::vector<std::uint64_t> degrees = generator->count_degrees();
  const VertexOrder order = order_by_degree(degrees);
  const auto sorted_runs = [&](Lists /*side*/, const RunSink& sink) {
    std::vector<double> weights;
    generator->sort_arcs(order, degrees, [&](std::span<const Arc> arcs, std::span<const double>) {
      weights.resize(options.weighted ? arcs.size() : 0);
      parallel_for(weights.size(), 1U << 16U, [&](std::uint64_t begin, std::uint64_t end) {
        for (std::uint64_t i = begin; i < end; ++i) weights[i] = model.weight(arcs[i]);
      });
      sink(arcs, weights);
    });
  };
  std::vector<double> weight_sample(options.weighted ? LightListWriter::kSampleSize : 0);
  for (std::size_t i = 0; i < weight_sample.size(); ++i) weight_sample[i] = model.weight(i);
  const GraphPlan plan{.order = order,
                       .weight_bytes = options.weighted ? 1U : 0U,
                       .weight_sample = std::move(weight_sample),
                       .expected_arcs = 2 * model.edges(),
                       .sorted_runs = sorted_runs};
  build_graph(transaction, name, plan, scratch, options.progress);
  return chosen.placement;
}

}  // namespace pmgpu
