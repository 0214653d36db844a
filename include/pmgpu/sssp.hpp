#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <pmgpu/graph_algorithm.hpp>

namespace pmgpu {

struct SsspSummary {
  std::uint64_t reached = 0;  ///< the source included
  double max_distance = 0;
  std::uint64_t bytes_read = 0;  ///< of neighbour lists on the medium, by this search
};

/// Shortest paths from one source along a graph's arcs. Weights are added as doubles, which is
/// exact for integers up to 2^53. In a graph without weights, each arc counts 1.
class Sssp : public GraphAlgorithm {
 public:
  /// Throws Errc::invalid_argument, naming an arc, if a weight is negative.
  explicit Sssp(const Graph& graph, const RunOptions& options = {});

  /// Throws Errc::not_found if the graph has no such vertex.
  SsspSummary run(VertexId source);
  /// Of the last run, in the order of Graph::ids(). Unreached is infinity.
  [[nodiscard]] std::vector<double> distances() const;
  void distances_into(std::span<double> target) const;
};

}  // namespace pmgpu
