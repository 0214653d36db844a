#include <algorithm>

#include <pmgpu/components.hpp>

#include "base/trace.hpp"
#include "graph/algorithms/algorithm_state.hpp"

namespace pmgpu {

using namespace detail;

namespace {

ResultOrder<Roots> labels_of(const AlgorithmState& state) {
  return state.results<Roots>(
      "labels", {state.engine_as<ComponentsEngine>().roots(), state.connected, state.connected});
}

}  // namespace

Components::Components(const Graph& graph, const RunOptions& options)
    : GraphAlgorithm(
          std::make_unique<AlgorithmState>(graph, options, &EngineMakers::components, 1)) {}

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

std::vector<VertexId> Components::labels() const { return labels_of(state()).to_vector(); }

void Components::labels_into(std::span<VertexId> target) const {
  labels_of(state()).copy_into(target);
}

}  // namespace pmgpu
