#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include <pmgpu/graph_algorithm.hpp>

namespace pmgpu {

struct BfsSummary {
  std::uint64_t reached = 0;  ///< the source included
  std::uint32_t max_depth = 0;
  std::uint64_t bytes_read = 0;  ///< of neighbour lists on the medium, by this search
};

/// Breadth-first search along a graph's arcs.
class Bfs : public GraphAlgorithm {
 public:
  static constexpr std::uint32_t kUnreached = std::numeric_limits<std::uint32_t>::max();

  explicit Bfs(const Graph& graph, const RunOptions& options = {});

  /// Throws Errc::not_found if the graph has no such vertex.
  BfsSummary run(VertexId source);
  /// Of the last run, in the order of Graph::ids().
  [[nodiscard]] std::vector<std::uint32_t> depths() const;
  void depths_into(std::span<std::uint32_t> target) const;
};

}  // namespace pmgpu
