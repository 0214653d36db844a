#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "access/processor/arena.hpp"
#include "base/os/huge_vector.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "graph/algorithms/engines.hpp"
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

  /// `results` says what was asked for.
  void require_finished(std::string_view results) const;

  /// Turns an engine's `values`, which are by position, into results by rank. Those past the first
  /// `count` positions have none of their own.
  template <class Value, class Convert, class IfNone>
  [[nodiscard]] auto by_rank(const Value* values, Vertex count, const Convert& convert,
                             const IfNone& if_none) const {
    std::vector<Value> fetched(1);
    if (processor->is_gpu() && count > 0) fetched = fetch_all(*processor, values, count);
    if (processor->is_gpu() || count == 0) values = fetched.data();
    auto results = zeros_in_huge_pages<decltype(if_none(Vertex{}))>(graph.vertices());
    const auto gather = [=, all = results.data()](std::uint64_t rank,
                                                  std::span<const Vertex> positions) {
      // With no branch, since isolated vertices come at random, and loads should overlap.
      for (const Vertex position : positions) {
        const Vertex has_value = position < count ? 1 : 0;
        const std::array either{if_none(position), convert(values[position * has_value])};
        all[rank++] = either[has_value];
      }
    };
    for_all_positions(graph, processor->options().verify, gather);
    return results;
  }

  Graph graph;
  Vertex connected;
  std::unique_ptr<Engine> engine;

  bool finished = false;  ///< whether the last run did; the rest is of that run
  Vertex source = kNoVertex;
  Mass isolated_score = 0;
};

}  // namespace pmgpu::detail
