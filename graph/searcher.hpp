#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <pmgpu/bfs.hpp>

#include "access/processor.hpp"
#include "graph/tile.hpp"

namespace pmgpu::detail {

/// Breadth-first search among a graph's connected vertices, by position.
class Searcher {
 public:
  Searcher() = default;
  Searcher(const Searcher&) = delete;
  Searcher& operator=(const Searcher&) = delete;
  virtual ~Searcher() = default;

  [[nodiscard]] virtual const PathChoice& path() const = 0;
  virtual BfsSummary run(Vertex source) = 0;
  [[nodiscard]] virtual std::vector<std::uint32_t> depths() const = 0;
};

std::unique_ptr<Searcher> make_cpu_searcher(const Graph& graph,
                                            const std::shared_ptr<Processor>& cpu);
/// `gpu` is a GpuProcessor.
std::unique_ptr<Searcher> make_gpu_searcher(const Graph& graph,
                                            const std::shared_ptr<Processor>& gpu);

}  // namespace pmgpu::detail
