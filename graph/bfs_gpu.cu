#include "graph/bfs_searcher.hpp"
#include "graph/gpu_operators.cuh"

namespace pmgpu::detail {

std::unique_ptr<Searcher> make_gpu_searcher(const Graph& graph,
                                            const std::shared_ptr<Processor>& gpu) {
  // As many as the layout keeps in a list's first tile.
  return std::make_unique<BfsSearcher<GpuOperators>>(graph, gpu, kGapsPerPack);
}

}  // namespace pmgpu::detail
