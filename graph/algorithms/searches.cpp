#include <cmath>
#include <limits>

#include <pmgpu/bfs.hpp>
#include <pmgpu/sssp.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "graph/algorithms/algorithm_state.hpp"

namespace pmgpu {

using namespace detail;

namespace {

template <class Kind>
auto search_from(AlgorithmState& state, VertexId source) {
  const Vertex position = position_of(state.graph, source, state.processor->options().verify);
  state.finished = false;
  decltype(state.engine_as<Kind>().run(position)) summary{.reached = 1};
  if (position < state.connected) summary = state.engine_as<Kind>().run(position);
  state.source = position;
  state.finished = true;
  return summary;
}

template <class Kind, class T>
std::vector<T> found_by(const AlgorithmState& state, std::vector<T> (Kind::*fetch)() const,
                        T unreached) {
  std::vector<T> by_position;
  if (state.source < state.connected) by_position = (state.engine_as<Kind>().*fetch)();
  return state.by_rank(by_position, [&](Vertex v) { return v == state.source ? T{0} : unreached; });
}

Graph without_negative_weights(const Graph& graph) {
  if (!graph.group().attributes().contains(attribute::kNegativeFrom)) return graph;
  const auto end = [&](const char* key) {
    return quote(graph.name_of(number_attribute(graph.group(), key)));
  };
  fail(Errc::invalid_argument,
       "graph {} has a negative weight, on the arc from {} to {}; shortest paths need weights of 0 "
       "or more",
       quote(graph.name()), end(attribute::kNegativeFrom), end(attribute::kNegativeTo));
}

}  // namespace

Bfs::Bfs(const Graph& graph, const RunOptions& options)
    : GraphAlgorithm(std::make_unique<AlgorithmState>(graph, options, &EngineMakers::bfs)) {}

BfsSummary Bfs::run(VertexId source) {
  const TraceRange trace("bfs");
  return search_from<BfsEngine>(state(), source);
}

std::vector<std::uint32_t> Bfs::depths() const {
  state().require_finished("depths");
  return found_by(state(), &BfsEngine::depths, kUnreached);
}

Sssp::Sssp(const Graph& graph, const RunOptions& options)
    : GraphAlgorithm(std::make_unique<AlgorithmState>(without_negative_weights(graph), options,
                                                      &EngineMakers::sssp)) {}

SsspSummary Sssp::run(VertexId source) {
  const TraceRange trace("sssp");
  const SsspSummary summary = search_from<SsspEngine>(state(), source);
  if (std::isfinite(summary.max_distance)) return summary;
  state().finished = false;
  fail(Errc::invalid_argument,
       "a path in graph {} is too long for a double; scale its weights down",
       quote(state().graph.name()));
}

std::vector<double> Sssp::distances() const {
  state().require_finished("distances");
  return found_by(state(), &SsspEngine::distances, std::numeric_limits<double>::infinity());
}

}  // namespace pmgpu
