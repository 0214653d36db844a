#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <pmgpu/namespace.hpp>

#include "base/stopwatch.hpp"
#include "graph/algorithms/algorithm_state.hpp"

namespace pmgpu::detail {

/// With the scores of the connected vertices, all that the next iteration depends on.
struct RankProgress {
  std::uint32_t iterations = 0;
  Mass isolated_score = 0;
  Mass change = 0;
};

/// PageRank's state as a group, which each save replaces in one transaction. Every score changes in
/// every iteration, so a delta would save nothing.
class RankCheckpoint {
 public:
  /// Throws unless `name` is free, or a checkpoint of this graph and damping.
  RankCheckpoint(const AlgorithmState& state, double damping, Namespace& ns, std::string_view name);

  /// Fills the engine's scores, if there is a checkpoint.
  [[nodiscard]] std::optional<RankProgress> restore() const;
  /// Whether a save now keeps saving to a tenth of the time.
  [[nodiscard]] bool is_due() const { return since_save_.seconds() >= 9 * save_seconds_; }
  void save(const RankProgress& progress);

 private:
  const AlgorithmState& state_;
  Namespace& ns_;
  std::string name_;
  Attributes identity_;
  Stopwatch since_save_;
  double save_seconds_ = 0;
};

}  // namespace pmgpu::detail
