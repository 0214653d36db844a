#include <cmath>
#include <set>

#include <pmgpu/graph_writer.hpp>

#include "base/error.hpp"
#include "base/threads/interruption.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "graph/build/array_builder.hpp"

namespace pmgpu {

using namespace detail;

namespace {

constexpr std::uint64_t kEdgesAtOnce = 1U << 20U;

std::optional<int> gpu_with([[maybe_unused]] const NumberList& list) {
#ifdef PMGPU_HAS_CUDA
  if (const int gpu = list.count > 0 ? gpu_holding(list.data) : -1; gpu >= 0) return gpu;
#endif
  return std::nullopt;
}

std::unique_ptr<BuildKernels> kernels_for([[maybe_unused]] Processor& processor) {
#ifdef PMGPU_HAS_CUDA
  if (processor.is_gpu()) return make_gpu_build_kernels(processor);
#endif
  return nullptr;
}

/// Gives lists to the host a piece at a time, wherever they lie.
class HostReader {
 public:
  HostReader(const NumberList& list, RunOptions run) : list_(list) {
    run.on = On::gpu;
    run.gpu = gpu_with(list);
    if (run.gpu) gpu_ = choose_processor(run).processor;
  }

  std::vector<VertexId> ids(std::uint64_t first) {
    const NumberList piece = read(first);
    std::vector<VertexId> values(piece.count);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = piece.id(i);
    return values;
  }

  std::vector<double> weights(std::uint64_t first) {
    const NumberList piece = read(first);
    std::vector<double> values(piece.count);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = piece.weight(i);
      if (!std::isfinite(values[i])) fail_invalid_weight(piece.part(i, 1), first + i);
    }
    return values;
  }

 private:
  NumberList read(std::uint64_t first) {
    poll_interruption();
    NumberList piece = list_.part(first, kEdgesAtOnce);
    if (!gpu_ || piece.count == 0) return piece;
    bytes_.resize(piece.bytes().size());
    gpu_->download(piece.data, bytes_);
    piece.data = bytes_.data();
    return piece;
  }

  NumberList list_;
  std::shared_ptr<Processor> gpu_;
  std::vector<std::byte> bytes_;
};

void write_on_host(Transaction& transaction, std::string_view name, const EdgeLists& edges,
                   const NumberList& vertices, const CreateGraphOptions& options) {
  const Context context(options.run);
  GraphWriter writer({.directed = options.directed,
                      .temp_dir = options.temp_dir,
                      .progress = options.progress,
                      .context = context});
  HostReader listed(vertices, context);
  for (std::uint64_t first = 0; first < vertices.count; first += kEdgesAtOnce)
    writer.add_vertices(listed.ids(first));
  HostReader sources(edges.sources, context);
  HostReader targets(edges.targets, context);
  HostReader weights(edges.weights, context);
  for (std::uint64_t first = 0; first < edges.sources.count; first += kEdgesAtOnce)
    writer.add_edges(sources.ids(first), targets.ids(first), weights.weights(first));
  writer.write(transaction, name);
}

ChosenProcessor on_cpu(std::string why_not_gpu) {
  ChosenProcessor chosen = choose_processor({.on = On::cpu});
  chosen.placement.why_not_gpu = std::move(why_not_gpu);
  return chosen;
}

ChosenProcessor choose_for(const EdgeLists& edges, const NumberList& vertices, RunOptions run) {
  std::set<std::optional<int>> holders;
  for (const NumberList& list : {edges.sources, edges.targets, edges.weights, vertices})
    holders.insert(gpu_with(list));
  holders.erase(std::nullopt);
  if (holders.size() > 1) return on_cpu("the edges lie on several GPUs");
  if (holders.size() == 1 && run.on != On::cpu) run.gpu = *holders.begin();
  run.runs = 1;
  try {
    return choose_processor(run,
                            CpuWork{.each_run = static_cast<double>(edges.sources.count) * 400e-9});
  } catch (const Error& error) {
    // Storing needs no GPU, even where the options name one for other calls.
    if (error.code() != Errc::no_gpu || run.on != On::automatic) throw;
    return on_cpu(error.what());
  }
}

template <class T>
NumberList list_of(std::span<const T> values) {
  return {std::as_bytes(values).data(), values.size(),
          std::is_integral_v<T> ? Dtype::int64 : Dtype::float64, sizeof(T)};
}

}  // namespace

Placement detail::create_graph(Transaction& transaction, std::string_view name,
                               const EdgeLists& edges, const NumberList& vertices,
                               const CreateGraphOptions& options) {
  const std::uint64_t count = edges.sources.count;
  if (edges.targets.count != count || (edges.weights.count != 0 && edges.weights.count != count)) {
    fail(Errc::invalid_argument, "{} sources, {} targets and {} weights do not make edges", count,
         edges.targets.count, edges.weights.count);
  }
  transaction.require_unused(name);
  const Context context(options.run);
  auto [processor, placement] = choose_for(edges, vertices, context);
  const std::unique_ptr<BuildKernels> kernels = kernels_for(*processor);
  std::optional<ArrayBuilder> builder;
  std::string refusal = "there are no edges";
  try {
    if (kernels && count > 0) builder.emplace(*processor, *kernels, edges, vertices);
  } catch (const Error& error) {
    if (error.code() != Errc::over_budget && error.code() != Errc::path_unavailable) throw;
    refusal = fmt::format("the GPU cannot build this graph: {}", error.what());
  }
  if (builder) {
    builder->write(transaction, name, options,
                   make_scratch(make_host_budget(0, context), options.temp_dir));
    return placement;
  }
  write_on_host(transaction, name, edges, vertices, options);
  return kernels ? on_cpu(refusal).placement : placement;
}

Placement create_graph(Transaction& transaction, std::string_view name, const EdgeArrays& edges,
                       const CreateGraphOptions& options) {
  return detail::create_graph(
      transaction, name, {list_of(edges.sources), list_of(edges.targets), list_of(edges.weights)},
      list_of(edges.vertices), options);
}

}  // namespace pmgpu
