#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <pmgpu/graph_algorithm.hpp>

namespace pmgpu {

struct ComponentsSummary {
  std::uint64_t components = 0;  ///< an isolated vertex is one
  std::uint64_t largest = 0;     ///< in vertices
  std::uint64_t bytes_read = 0;  ///< of neighbour lists on the medium, by this run
};

/// Connected components; of a directed graph, the weak ones.
class Components : public GraphAlgorithm {
 public:
  explicit Components(const Graph& graph, const RunOptions& options = {});

  ComponentsSummary run();
  /// The smallest id in each vertex's component, in the order of Graph::ids().
  [[nodiscard]] std::vector<VertexId> labels() const;
  void labels_into(std::span<VertexId> target) const;
};

}  // namespace pmgpu
