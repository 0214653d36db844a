#include <algorithm>
#include <array>
#include <atomic>
#include <functional>

#include <pmgpu/components.hpp>

#include "base/threads/atomics.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"
#include "graph/algorithms/algorithm_state.hpp"

namespace pmgpu {

using namespace detail;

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

std::vector<VertexId> Components::labels() const {
  state().require_finished("labels");
  // All isolated vertices get one root, past the real ones.
  const Vertex isolated = state().connected;
  const std::vector<Vertex> roots =
      state().by_rank(state().engine_as<ComponentsEngine>().roots(), state().connected,
                      std::identity{}, [isolated](Vertex) { return isolated; });
  const auto for_each_vertex = [&](const auto& use) {
    parallel_for(roots.size(), 1U << 16U, [&](std::uint64_t begin, std::uint64_t end) {
      for (auto rank = static_cast<Vertex>(begin); rank < end; ++rank) use(rank, roots[rank]);
    });
  };
  // Ids ascend with the rank, so a component's first has its smallest. It is kept inverted, so that
  // the pages of those that are no roots stay untouched zeros.
  const auto memory = Mapping::anonymous((isolated + 1ULL) * sizeof(Vertex));
  auto* const firsts = reinterpret_cast<Vertex*>(memory->bytes().data());
  for_each_vertex([firsts](Vertex rank, Vertex root) { relaxed::raise(firsts[root], ~rank); });
  std::vector<VertexId> labels = state().graph.ids();
  for_each_vertex([firsts, isolated, ids = labels.data()](Vertex rank, Vertex root) {
    // A first vertex stores its own id again while others read it.
    const std::array<Vertex, 2> first{~firsts[root], rank};
    std::atomic_ref(ids[rank]).store(relaxed::peek(ids[first[root == isolated ? 1 : 0]]),
                                     std::memory_order_relaxed);
  });
  return labels;
}

}  // namespace pmgpu
