#pragma once

#include <cstdint>
#include <memory>

#include <pmgpu/context.hpp>
#include <pmgpu/graph.hpp>

namespace pmgpu {

namespace detail {
struct AlgorithmState;
}

/// What Bfs, Sssp, PageRank and Components share. The neighbour lists stay on the medium; the
/// processor holds per-vertex state, and caches lists in what is left of its budget. A constructor
/// does the work that all runs share: it chooses the path, verifies, and fills caches. One thread
/// at a time may use an algorithm. Its options may be a Context; what it reports is still its own.
///
/// Each has a call such as depths_into(), which puts its values into the memory of the host, or of
/// the GPU that placement() names. No other work may be using that buffer, which is whole on
/// return.
class GraphAlgorithm {
 public:
  [[nodiscard]] const Placement& placement() const;
  [[nodiscard]] const PathChoice& path() const;
  /// Of the neighbour lists, over all runs. Path::automatic gives the sum of all paths.
  [[nodiscard]] PathCounters counters(Path path = Path::automatic) const;
  /// Bytes of GPU memory held, or of host memory on the CPU.
  [[nodiscard]] std::uint64_t memory_used() const;

 protected:
  explicit GraphAlgorithm(std::unique_ptr<detail::AlgorithmState> state);
  GraphAlgorithm(GraphAlgorithm&&) noexcept;
  GraphAlgorithm& operator=(GraphAlgorithm&&) noexcept;
  ~GraphAlgorithm();

  [[nodiscard]] detail::AlgorithmState& state() const;

 private:
  std::unique_ptr<detail::AlgorithmState> state_;
};

}  // namespace pmgpu
