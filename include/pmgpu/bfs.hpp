#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include <pmgpu/graph.hpp>
#include <pmgpu/run_options.hpp>

namespace pmgpu {

struct BfsSummary {
  std::uint64_t reached = 0;  ///< the source included
  std::uint32_t max_depth = 0;
  std::uint64_t bytes_read = 0;  ///< of neighbour lists, by this search
};

/// Breadth-first search along a graph's arcs. The neighbour lists stay on the medium; only
/// per-vertex state is held by the processor. One thread at a time may use it.
class Bfs {
 public:
  static constexpr std::uint32_t kUnreached = std::numeric_limits<std::uint32_t>::max();

  /// Does the work that all searches share: it chooses the path, verifies and fills the caches.
  explicit Bfs(const Graph& graph, const RunOptions& options = {});
  Bfs(Bfs&&) noexcept;
  Bfs& operator=(Bfs&&) noexcept;
  ~Bfs();

  [[nodiscard]] const Placement& placement() const;
  [[nodiscard]] const PathChoice& path() const;
  /// Of the neighbour lists, over all searches. Path::automatic gives the sum of all paths.
  [[nodiscard]] PathCounters counters(Path path = Path::automatic) const;
  /// Bytes of GPU memory held, or of host memory on the CPU.
  [[nodiscard]] std::uint64_t memory_used() const;

  /// Throws Errc::not_found if the graph has no such vertex.
  BfsSummary run(VertexId source);
  /// Of the last run, in the order of Graph::ids().
  [[nodiscard]] std::vector<std::uint32_t> depths() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pmgpu
