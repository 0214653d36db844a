#pragma once

#include "graph/algorithms/bfs_engine.hpp"
#include "graph/algorithms/components_engine.hpp"
#include "graph/algorithms/pagerank_engine.hpp"
#include "graph/algorithms/result_steps.hpp"
#include "graph/algorithms/sssp_engine.hpp"

namespace pmgpu::detail {

template <class Made>
std::unique_ptr<Engine> make_engine(const Graph& graph,
                                    const std::shared_ptr<Processor>& processor) {
  return std::make_unique<Made>(graph, processor);
}

template <class Operators>
Tally scan_ranks(const std::shared_ptr<Processor>& processor, Vertex count, const ResultStep& any) {
  const Operators operators(processor);
  return std::visit([&](const auto& step) { return operators.scan(count, step); }, any.step);
}

template <class Operators>
EngineMakers engines_on() {
  return {make_engine<BfsEngineOn<Operators>>, make_engine<SsspEngineOn<Operators>>,
          make_engine<RankEngineOn<Operators>>, make_engine<ComponentsEngineOn<Operators>>,
          scan_ranks<Operators>};
}

}  // namespace pmgpu::detail
