#pragma once

// Delta-stepping (Meyer and Sanders, 2003) with a sliding bucket: each round relaxes the pending
// vertices within some width of the nearest. A wide bucket relaxes vertices again and again, and a
// narrow one takes many rounds, so the width follows the bytes that a round would read.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "graph/engines.hpp"
#include "graph/sssp_steps.hpp"
#include "graph/thin_frontier.hpp"

namespace pmgpu::detail {

template <class Operators>
class SsspEngineOn final : public SsspEngine {
 public:
  SsspEngineOn(const Graph& graph, const std::shared_ptr<Processor>& processor)
      : processor_(processor),
        lists_(graph, processor, arena_, Lists::weighted),
        thin_(lists_, arena_),
        unit_(lightest_arc_expected(graph)) {
    state_.weight_bytes = weight_bytes(graph, Lists::weighted);
    arena_.plan(state_.distances, lists_.vertices());
    arena_.plan(state_.extreme, 1);
    for (Bitmap* bitmap : {&state_.pending, &state_.spare, &state_.frontier}) {
      lists_.plan(arena_, *bitmap);
    }
    lists_.open(arena_, "SSSP");
  }

  [[nodiscard]] const PathChoice& path() const override { return lists_.path(); }

  SsspSummary run(Vertex source) override {
    const std::uint64_t bytes_before = lists_.bytes_read();
    processor_->fill(state_.distances, 0xFF, lists_.vertices() * sizeof(Distance));
    lists_.clear(state_.pending);
    lists_.clear(state_.spare);
    place(*processor_, state_.distances + source, Distance{0});
    place(*processor_, state_.pending.words + (source / kWordBits), 1U << (source % kWordBits));
    thin_.reset();

    double width = unit_;
    for (Distance nearest = 0; nearest != kNoKey;) {
      const Tally frontier = select(nearest, width);
      if (thin_.should_take_over(frontier.candidates)) {
        const auto relaxed =
            thin_.run(state_.pending, nearest, RelaxThin{state_, kThinWidth * unit_});
        if (relaxed.rounds % 2 == 1) std::swap(state_.pending, state_.spare);
        nearest = relaxed.next.least_key;
        continue;
      }
      lists_.visit_lists(Lists::weighted, {}, RelaxNear{state_});
      nearest = fetch(*processor_, state_.extreme);
      if (frontier.cost < list_bytes() / kFewestShare) width = std::min(2 * width, kWidest);
    }

    processor_->fill(state_.extreme, 0, sizeof(Distance));
    const std::uint64_t reached = lists_.scan(FindFarthest{{}, state_}).cost;
    return {reached, length_of(fetch(*processor_, state_.extreme)),
            lists_.bytes_read() - bytes_before};
  }

  [[nodiscard]] std::vector<double> distances() const override {
    std::vector<double> lengths(lists_.vertices());
    processor_->download(state_.distances, std::as_writable_bytes(std::span(lengths)));
    std::ranges::replace_if(
        lengths, [](double length) { return std::isnan(length); },
        std::numeric_limits<double>::infinity());
    return lengths;
  }

 private:
  static constexpr double kWidest = std::numeric_limits<double>::max();
  /// In units. A thin round costs a barrier more than it costs reads.
  static constexpr double kThinWidth = 12;
  static constexpr double kNarrowest = 1.0 / 8;
  /// A sweep should read between these fractions of the lists.
  static constexpr unsigned kFewestShare = 256;
  static constexpr unsigned kMostShare = 32;

  /// At a vertex of average degree. The geometric mean is not misled by a few huge weights.
  static double lightest_arc_expected(const Graph& graph) {
    const std::int64_t exponent =
        graph.weighted() ? number_attribute(graph.group(), attribute::kWeightExponent) : 0;
    const double degree = static_cast<double>(std::max<std::uint64_t>(graph.edges(), 1)) /
                          std::max<Vertex>(connected_vertices(graph), 1);
    return std::ldexp(2 / degree, static_cast<int>(std::clamp<std::int64_t>(exponent, -990, 990)));
  }

  [[nodiscard]] std::uint64_t list_bytes() const { return lists_.list_bytes(Lists::weighted); }

  Tally select(Distance nearest, double& width) {
    for (;;) {
      processor_->fill(state_.extreme, 0xFF, sizeof(Distance));
      const Tally frontier =
          lists_.scan(SelectNear{state_, lists_.index(Lists::weighted), extended(nearest, width)});
      if (frontier.cost <= list_bytes() / kMostShare || width <= kNarrowest * unit_) {
        return frontier;
      }
      width /= 2;
    }
  }

  std::shared_ptr<Processor> processor_;
  Arena arena_;
  Traversal<Operators> lists_;
  ThinFrontier<Operators> thin_;
  double unit_;
  SsspState state_;
};

}  // namespace pmgpu::detail
