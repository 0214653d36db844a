#pragma once

// Delta-stepping (Meyer and Sanders, 2003) with a sliding bucket: each round relaxes the pending
// vertices within some width of the nearest. A wide bucket relaxes vertices again and again, and a
// narrow one takes many rounds, so it widens or narrows until a round reads between 1/64 and 1/16
// of the lists. Hubs defer their heavy arcs; see sssp_deferral.hpp.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "graph/algorithms/engines.hpp"
#include "graph/algorithms/sssp_deferral.hpp"
#include "graph/traverse/thin_frontier.hpp"

namespace pmgpu::detail {

template <class Operators>
class SsspEngineOn final : public SsspEngine {
 public:
  SsspEngineOn(const Graph& graph, const std::shared_ptr<Processor>& processor)
      : processor_(processor),
        lists_(graph, processor, arena_, Lists::weighted, kLightLists),
        thin_(lists_, arena_),
        unit_(lightest_arc_expected(graph)),
        light_limit_(light_limit(graph)) {
    if (light_limit_ > 0) state_.hubs = list_owners(graph, kLightLists);
    state_.weight_bytes = weight_bytes(graph, Lists::weighted);
    arena_.plan(state_.distances, lists_.vertices());
    arena_.plan(state_.extreme, 1);
    for (Bitmap* bitmap :
         {&state_.pending, &state_.spare, &state_.frontier, &state_.deferred, &state_.far}) {
      lists_.plan(arena_, *bitmap);
    }
    lists_.open(arena_, "SSSP");
  }

  [[nodiscard]] const PathChoice& path() const override { return lists_.path(); }

  SsspSummary run(Vertex source) override {
    const std::uint64_t bytes_before = lists_.bytes_read();
    processor_->fill(state_.distances, 0xFF, lists_.vertices() * sizeof(Distance));
    for (const Bitmap bitmap : {state_.pending, state_.spare, state_.deferred}) {
      lists_.clear(bitmap);
    }
    place(*processor_, state_.distances + source, Distance{0});
    place(*processor_, state_.pending.words + (source / kWordBits), 1U << (source % kWordBits));
    thin_.reset();

    width_ = unit_;
    nearest_ = 0;
    nearest_deferred_ = kNoKey;
    while (nearest_ != kNoKey || nearest_deferred_ != kNoKey) {
      if (due() <= nearest_) {
        catch_up();
      } else {
        relax_pending();
      }
    }

    processor_->fill(state_.extreme, 0, sizeof(Distance));
    const std::uint64_t reached = lists_.scan(FindFarthest{{}, state_}).cost;
    return {reached, length_of(fetch(*processor_, state_.extreme)),
            lists_.bytes_read() - bytes_before};
  }

  [[nodiscard]] const Distance* distances() const override { return state_.distances; }

 private:
  static constexpr double kWidest = std::numeric_limits<double>::max();
  /// In units. A thin round costs a barrier more than it costs reads.
  static constexpr double kThinWidth = 12;
  static constexpr double kNarrowest = 1.0 / 8;
  /// A sweep should read between these fractions of the lists.
  static constexpr unsigned kFewestShare = 64;
  static constexpr unsigned kMostShare = 16;
  /// Less than this fraction repays neither deferring nor a sweep.
  static constexpr unsigned kSlightShare = 512;

  /// At a vertex of average degree. The geometric mean is not misled by a few huge weights.
  static double lightest_arc_expected(const Graph& graph) {
    const std::int64_t exponent =
        graph.weighted() ? number_attribute(graph.group(), attribute::kWeightExponent) : 0;
    const double degree = static_cast<double>(std::max<std::uint64_t>(graph.edges(), 1)) /
                          std::max<Vertex>(connected_vertices(graph), 1);
    return std::ldexp(2 / degree, static_cast<int>(std::clamp<std::int64_t>(exponent, -990, 990)));
  }

  [[nodiscard]] std::uint64_t list_bytes() const { return lists_.list_bytes(Lists::weighted); }

  /// No deferred arc ends nearer than this.
  [[nodiscard]] Distance due() const {
    return nearest_deferred_ == kNoKey ? kNoKey : extended(nearest_deferred_, light_limit_);
  }

  Tally select_up_to(Bitmap waiting, Distance limit) {
    processor_->fill(state_.extreme, 0xFF, sizeof(Distance));
    return lists_.scan(SelectNear{state_, waiting, lists_.index(Lists::weighted), limit});
  }

  Tally select(Bitmap waiting, Distance nearest) {
    for (;;) {
      const Tally frontier = select_up_to(waiting, extended(nearest, width_));
      if (frontier.cost <= list_bytes() / kMostShare || width_ <= kNarrowest * unit_) {
        return frontier;
      }
      width_ /= 2;
    }
  }

  void widen_after(std::uint64_t bytes) {
    if (bytes < list_bytes() / kFewestShare) width_ = std::min(2 * width_, kWidest);
  }

  template <class Visit>
  void relax(const Visit& visit, std::uint64_t bytes) {
    lists_.visit_lists(Lists::weighted, {}, visit);
    nearest_ = fetch(*processor_, state_.extreme);
    widen_after(bytes);
  }

  void relax_pending() {
    const Tally frontier = select(state_.pending, nearest_);
    const bool defers = frontier.extra > list_bytes() / kSlightShare;
    const bool is_slight = frontier.cost <= list_bytes() / kSlightShare;
    // Thin rounds read a hub's whole list.
    const unsigned patience = ThinFrontier<Operators>::kPatience * (defers ? 4 : 1);
    if (frontier.chosen > 0 &&
        thin_.should_take_over(is_slight ? frontier.chosen : frontier.candidates, patience)) {
      if (thin_.is_thin(frontier.candidates)) select_up_to(state_.pending, kNoKey);
      relax_thinly();
      widen_after(frontier.cost);
      return;
    }
    const RelaxNear whole_lists{{state_}, state_.pending};
    if (defers) {
      lists_.visit_lists(kLightLists, {}, RelaxLight{whole_lists});
      nearest_deferred_ = std::min(nearest_deferred_, nearest_);
    }
    relax(whole_lists, frontier.cost);
  }

  /// From the frontier, until the other pending or the deferred have their turn.
  void relax_thinly() {
    const Distance nearest_left = fetch(*processor_, state_.extreme);
    lists_.scan(LendFrontier{.state = state_, .back = false});
    const auto relaxed = thin_.run(state_.frontier, RelaxThin{state_, kThinWidth * unit_}, nearest_,
                                   std::min(nearest_left, due()));
    if (relaxed.rounds % 2 == 1) std::swap(state_.frontier, state_.spare);
    lists_.scan(LendFrontier{.state = state_, .back = true});
    nearest_ = std::min(relaxed.next.least_key, nearest_left);
  }

  /// Relaxes the deferred hubs that are due, or has the far vertices pull from them all.
  void catch_up() {
    // A pull grows cheaper as the search goes on, so it waits while pushing costs little.
    constexpr unsigned kPushesPerPull = 32;
    const Tally far = lists_.scan(SelectFar{{}, state_, lists_.index(Lists::weighted), due()});
    const Tally frontier = select(state_.deferred, nearest_deferred_);
    nearest_deferred_ = fetch(*processor_, state_.extreme);
    place(*processor_, state_.extreme, nearest_);
    if (far.cost >= std::min(far.extra, kPushesPerPull * frontier.cost)) {
      relax(RelaxNear{{state_}, state_.deferred}, frontier.cost);
      return;
    }
    lists_.clear(state_.deferred);
    nearest_deferred_ = kNoKey;
    relax(PullFar{{state_}}, far.cost);
  }

  std::shared_ptr<Processor> processor_;
  Arena arena_;
  Traversal<Operators> lists_;
  ThinFrontier<Operators> thin_;
  double unit_;
  double light_limit_;
  SsspState state_;
  double width_ = 0;
  /// No pending vertex with arcs left to relax is nearer, and no such deferred one.
  Distance nearest_ = 0;
  Distance nearest_deferred_ = 0;
};

}  // namespace pmgpu::detail
