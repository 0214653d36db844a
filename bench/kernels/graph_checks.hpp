#pragma once

#include <memory>
#include <span>

#include <pmgpu/graph.hpp>

#include "access/processor/processor.hpp"
#include "graph/generate/edge_model.hpp"

namespace pmgpu::bench {

/// Judges answers, by id, against a model's edges drawn anew. It shares nothing with the builder,
/// the stored lists or the algorithms.
class GraphChecks {
 public:
  GraphChecks() = default;
  GraphChecks(const GraphChecks&) = delete;
  GraphChecks& operator=(const GraphChecks&) = delete;
  virtual ~GraphChecks() = default;

  /// Unreached is Bfs::kUnreached. The model weighs an edge by the `positions` of its ends; without
  /// them, each counts 1.
  virtual bool are_shortest(std::span<const std::uint32_t> lengths, VertexId source,
                            std::span<const detail::Vertex> positions) = 0;
  virtual bool are_components(std::span<const VertexId> labels) = 0;
};

std::unique_ptr<GraphChecks> checks_on_cpu(const detail::EdgeModel& model);
std::unique_ptr<GraphChecks> checks_on_gpu(const detail::EdgeModel& model);

/// Whether one plain iteration in doubles leads from `before` to `after`. The model draws some
/// edges twice, so this reads the stored lists.
bool is_next_ranking(const Graph& graph, double damping, std::span<const double> before,
                     std::span<const double> after);

}  // namespace pmgpu::bench
