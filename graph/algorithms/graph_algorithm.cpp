#include <pmgpu/graph_algorithm.hpp>

#include "base/error.hpp"
#include "graph/algorithms/algorithm_state.hpp"

namespace pmgpu {
namespace {

detail::EngineMakers engines_for([[maybe_unused]] const detail::Processor& processor) {
#ifdef PMGPU_HAS_CUDA
  if (processor.is_gpu()) return detail::gpu_engines();
#endif
  return detail::cpu_engines();
}

detail::CpuWork work_on(const Graph& graph, double arc_nanoseconds) {
  constexpr double kArcsForEachVertex = 8;
  const double arcs = static_cast<double>(graph.edges()) +
                      (kArcsForEachVertex * static_cast<double>(graph.vertices()));
  return {.set_up = arcs * 1e-9,
          .each_run = arcs * arc_nanoseconds * 1e-9,
          .bytes = 1_MiB + (32 * graph.vertices()) + (graph.edges() / 16)};
}

}  // namespace

detail::AlgorithmState::AlgorithmState(const Graph& stored, const RunOptions& options,
                                       EngineMakers::Maker EngineMakers::* which,
                                       double arc_nanoseconds)
    : ChosenProcessor(choose_processor(options, work_on(stored, arc_nanoseconds))),
      graph(stored),
      connected(connected_vertices(stored)),
      makers(engines_for(*processor)),
      engine((makers.*which)(stored, processor)) {}

void detail::AlgorithmState::require_finished(std::string_view name) const {
  if (!finished) fail(Errc::invalid_argument, "there are no {} until a run has finished", name);
}

GraphAlgorithm::GraphAlgorithm(std::unique_ptr<detail::AlgorithmState> state)
    : state_(std::move(state)) {}
GraphAlgorithm::GraphAlgorithm(GraphAlgorithm&&) noexcept = default;
GraphAlgorithm& GraphAlgorithm::operator=(GraphAlgorithm&&) noexcept = default;
GraphAlgorithm::~GraphAlgorithm() = default;

detail::AlgorithmState& GraphAlgorithm::state() const {
  if (!state_) detail::fail(Errc::invalid_argument, "this algorithm has been moved from");
  return *state_;
}

const Placement& GraphAlgorithm::placement() const { return state().placement; }
const PathChoice& GraphAlgorithm::path() const { return state().engine->path(); }
PathCounters GraphAlgorithm::counters(Path path) const {
  return state().processor->counters().of(path);
}
std::uint64_t GraphAlgorithm::memory_used() const { return state().processor->own_budget().used(); }

}  // namespace pmgpu
