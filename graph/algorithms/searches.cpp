#include <cmath>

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

/// No engine has run from an isolated source.
Vertex values_found(const AlgorithmState& state) {
  return state.source < state.connected ? state.connected : 0;
}

ResultOrder<Depths> depths_of(const AlgorithmState& state) {
  return state.results<Depths>("depths", {state.engine_as<BfsEngine>().depths(),
                                          values_found(state), Bfs::kUnreached, state.source});
}

ResultOrder<Distances> distances_of(const AlgorithmState& state) {
  return state.results<Distances>("distances",
                                  {state.engine_as<SsspEngine>().distances(), values_found(state),
                                   Distances::kUnreached, state.source});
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

std::vector<std::uint32_t> Bfs::depths() const { return depths_of(state()).to_vector(); }

void Bfs::depths_into(std::span<std::uint32_t> target) const {
  depths_of(state()).copy_into(target);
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

std::vector<double> Sssp::distances() const { return distances_of(state()).to_vector(); }

void Sssp::distances_into(std::span<double> target) const {
  distances_of(state()).copy_into(target);
}

}  // namespace pmgpu
