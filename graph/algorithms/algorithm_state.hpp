#pragma once

#include <memory>
#include <string_view>

#include "access/processor/arena.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "graph/algorithms/result_order.hpp"
#include "graph/layout.hpp"
#include "graph/vertex_lookup.hpp"

namespace pmgpu::detail {

struct AlgorithmState : ChosenProcessor {
  /// `arc_nanoseconds` is about what one run takes for each arc, on one thread of the CPU.
  AlgorithmState(const Graph& stored, const RunOptions& options,
                 EngineMakers::Maker EngineMakers::* which, double arc_nanoseconds);

  template <class Kind>
  [[nodiscard]] Kind& engine_as() const {
    return static_cast<Kind&>(*engine);
  }

  /// Throws unless the last run has finished. `name` says what was asked for.
  template <class Kind>
  [[nodiscard]] ResultOrder<Kind> results(std::string_view name, const Found<Kind>& found) const {
    require_finished(name);
    return {processor, graph, makers.scan_ranks, found};
  }
  void require_finished(std::string_view name) const;

  Graph graph;
  Vertex connected;
  EngineMakers makers;
  std::unique_ptr<Engine> engine;

  bool finished = false;  ///< whether the last run did; the rest is of that run
  Vertex source = kNoVertex;
  Mass isolated_score = 0;
};

}  // namespace pmgpu::detail
