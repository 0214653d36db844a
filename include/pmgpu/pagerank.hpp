#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <pmgpu/graph_algorithm.hpp>
#include <pmgpu/progress.hpp>

namespace pmgpu {

struct PageRankOptions {
  /// At least 0, and below 1.
  double damping = 0.85;
  /// By default 20, or as many as the tolerance takes.
  std::optional<std::uint32_t> iterations;
  /// Stops once an iteration changes the scores by less than this in sum. 1e-15 or more.
  std::optional<double> tolerance;
  /// Called after each iteration.
  Progress progress;
};

struct PageRankSummary {
  std::uint32_t iterations = 0;    ///< in all
  std::uint32_t resumed_from = 0;  ///< how many of them a checkpoint held
  double change = 0;               ///< of the scores, in sum, by the last iteration
  std::uint64_t bytes_read = 0;    ///< of neighbour lists on the medium, by this run
};

/// PageRank as LDBC Graphalytics defines it: scores start at 1/n, weights are ignored, and the
/// score of a vertex without out-arcs is spread evenly. Every processor and path gives the same
/// bits.
class PageRank : public GraphAlgorithm {
 public:
  /// The kind of group that its checkpoint is.
  static constexpr std::string_view kCheckpointKind = "pagerank";

  explicit PageRank(const Graph& graph, const RunOptions& options = {});

  PageRankSummary run(const PageRankOptions& options = {});
  /// Goes on from `checkpoint` if `ns`, which is open for writing, holds it. Saves there after the
  /// first iteration and the last, and between them for a tenth of the time. A checkpoint of
  /// another graph or damping, or past the iterations asked for, is refused and left as it is.
  PageRankSummary run(const PageRankOptions& options, Namespace& ns, std::string_view checkpoint);

  /// Of the last run, in the order of Graph::ids(). They sum to 1.
  [[nodiscard]] std::vector<double> scores() const;
  void scores_into(std::span<double> target) const;
};

}  // namespace pmgpu
