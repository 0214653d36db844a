#include <cmath>
#include <functional>
#include <limits>

#include <pmgpu/bfs.hpp>
#include <pmgpu/sssp.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "graph/algorithms/algorithm_state.hpp"
#include "graph/algorithms/sssp_steps.hpp"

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

template <class Value, class Convert, class T>
std::vector<T> found_by(const AlgorithmState& state, const Value* values, const Convert& convert,
                        T unreached) {
  return state.by_rank(
      values, state.source < state.connected ? state.connected : 0, convert,
      [unreached, source = state.source](Vertex v) { return v == source ? T{0} : unreached; });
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
    : GraphAlgorithm(std::make_unique<AlgorithmState>(graph, options, &EngineMakers::bfs, 2)) {}

BfsSummary Bfs::run(VertexId source) {
  const TraceRange trace("bfs");
  return search_from<BfsEngine>(state(), source);
}

std::vector<std::uint32_t> Bfs::depths() const {
  state().require_finished("depths");
  return found_by(state(), state().engine_as<BfsEngine>().depths(), std::identity{}, kUnreached);
}

Sssp::Sssp(const Graph& graph, const RunOptions& options)
    : GraphAlgorithm(std::make_unique<AlgorithmState>(without_negative_weights(graph), options,
                                                      &EngineMakers::sssp, 15)) {}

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
  constexpr double kFar = std::numeric_limits<double>::infinity();
  const auto length = [](Distance found) { return found == kNoKey ? kFar : length_of(found); };
  return found_by(state(), state().engine_as<SsspEngine>().distances(), length, kFar);
}

}  // namespace pmgpu
