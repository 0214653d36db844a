#include "graph/bfs_searcher.hpp"
#include "graph/cpu_operators.hpp"

namespace pmgpu::detail {

std::unique_ptr<Searcher> make_cpu_searcher(const Graph& graph,
                                            const std::shared_ptr<Processor>& cpu) {
  // The lists are as near to the CPU as the heads are, so more would only cost memory.
  constexpr unsigned kMostHeads = 2;
  return std::make_unique<BfsSearcher<CpuOperators>>(graph, cpu, kMostHeads);
}

}  // namespace pmgpu::detail
