#include <algorithm>

#include <pmgpu/components.hpp>

#include "base/trace.hpp"
#include "graph/algorithms/algorithm_state.hpp"

namespace pmgpu {

using namespace detail;

Components::Components(const Graph& graph, const RunOptions& options)
    : GraphAlgorithm(std::make_unique<AlgorithmState>(graph, options, &EngineMakers::components)) {}

ComponentsSummary Components::run() {
  const TraceRange trace("components");
  state().finished = false;
  ComponentsSummary summary = state().engine_as<ComponentsEngine>().run();
  const std::uint64_t isolated = state().graph.vertices() - state().connected;
  summary.components += isolated;
  if (isolated > 0) summary.largest = std::max<std::uint64_t>(summary.largest, 1);
  state().finished = true;
  return summary;
}

std::vector<VertexId> Components::labels() const {
  state().require_finished("labels");
  const std::vector<Vertex> roots = state().by_rank(state().engine_as<ComponentsEngine>().roots(),
                                                    [](Vertex isolated) { return isolated; });
  // Each entry starts as the vertex's id. They ascend, so a component's first is its smallest.
  std::vector<VertexId> labels = state().graph.ids();
  std::vector<Vertex> first_rank(roots.size(), kNoVertex);
  for (Vertex rank = 0; rank < roots.size(); ++rank) {
    Vertex& first = first_rank[roots[rank]];
    first = std::min(first, rank);
    labels[rank] = labels[first];
  }
  return labels;
}

}  // namespace pmgpu
