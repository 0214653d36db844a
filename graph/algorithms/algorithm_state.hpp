#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "base/os/huge_vector.hpp"
#include "base/threads/parallel.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "graph/algorithms/engines.hpp"
#include "graph/layout.hpp"
#include "graph/vertex_lookup.hpp"

namespace pmgpu::detail {

struct AlgorithmState : ChosenProcessor {
  AlgorithmState(const Graph& stored, const RunOptions& options,
                 EngineMakers::Maker EngineMakers::* which);

  template <class Kind>
  [[nodiscard]] Kind& engine_as() const {
    return static_cast<Kind&>(*engine);
  }

  /// `results` says what was asked for.
  void require_finished(std::string_view results) const;

  /// Turns values by position into values by rank. Isolated vertices have none of their own.
  template <class T, class IfIsolated>
  [[nodiscard]] std::vector<T> by_rank(const std::vector<T>& by_position,
                                       const IfIsolated& if_isolated) const {
    const std::vector<Vertex> positions = read_positions(graph, processor->options().verify);
    std::vector<T> result = zeros_in_huge_pages<T>(positions.size());
    parallel_for(result.size(), 1U << 16U, [&](std::uint64_t begin, std::uint64_t end) {
      for (std::uint64_t rank = begin; rank < end; ++rank) {
        const Vertex position = positions[rank];
        result[rank] =
            position < by_position.size() ? by_position[position] : if_isolated(position);
      }
    });
    return result;
  }

  Graph graph;
  Vertex connected;
  std::unique_ptr<Engine> engine;

  bool finished = false;  ///< whether the last run did; the rest is of that run
  Vertex source = kNoVertex;
  Mass isolated_score = 0;
};

}  // namespace pmgpu::detail
