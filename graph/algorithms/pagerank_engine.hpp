#pragma once

// PageRank by power iteration: each vertex sums the shares of its in-neighbours, so the lists are
// read once, in order. Scores are fixed-point numbers, whose sums do not depend on their order:
// every processor and path gives the same bits, and ties are exact.

#include "access/transfer/read_queue.hpp"
#include "graph/algorithms/engines.hpp"
#include "graph/traverse/traversal.hpp"

namespace pmgpu::detail {

/// In the processor's memory.
struct RankState {
  Mass* scores = nullptr;  ///< during an iteration, the sums so far
  Mass* shares = nullptr;  ///< a score divided among the out-arcs, if there are any
  const std::uint32_t* degrees = nullptr;

  /// Returns the score's change as the cost, and the score as the extra if it has nowhere to go.
  [[nodiscard]] PMGPU_HOST_DEVICE StepResult share_out(Vertex v, Mass score) const {
    const std::uint32_t parts = degrees[v] == 0 ? 1 : degrees[v];
    const Mass before = shares[v];
    const Mass share = score / parts;
    scores[v] = score;
    shares[v] = share;
    return {.cost = (share > before ? share - before : before - share) * parts,
            .extra = degrees[v] == 0 ? score : 0};
  }
};

struct SumShares : OnAll {
  static constexpr bool kReadsWeights = false;
  RankState state;

  [[nodiscard]] const void* word_of(Vertex v) const { return state.shares + v; }
  [[nodiscard]] static unsigned weight_bytes() { return 0; }
  template <class AnyPiece>
  PMGPU_HOST_DEVICE void operator()(Vertex v, const AnyPiece& piece) const {
    Mass sum = 0;
    piece.for_each([&](Vertex neighbour) {
      sum += state.shares[neighbour];
      return true;
    });
    if (piece.is_whole_list) {
      state.scores[v] = sum;
    } else {
      relaxed::add(state.scores[v], sum);
    }
  }
};

struct Rescore : OnAll {
  RankState state;
  Mass base;
  double damping;

  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    return state.share_out(v, base + scaled(state.scores[v], damping));
  }
};

struct ShareScores : OnAll {
  RankState state;

  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    return state.share_out(v, state.scores[v]);
  }
};

template <class Operators>
class RankEngineOn final : public RankEngine {
 public:
  RankEngineOn(const Graph& graph, const std::shared_ptr<Processor>& processor)
      : processor_(processor),
        lists_(graph, processor, arena_, Lists::in),
        degrees_(*processor, graph.group().array(member::degrees(Lists::out)), "copy") {
    arena_.plan(state_.scores, lists_.vertices());
    arena_.plan(state_.shares, lists_.vertices());
    const Array degrees = graph.group().array(member::degrees(Lists::out));
    require_well_formed(degrees.size() == lists_.vertices(), graph.group(), "degrees");
    const std::uint64_t bytes = round_up(lists_.vertices() * sizeof(std::uint32_t), 256);
    lists_.open(arena_, "PageRank", bytes, [&] {
      degrees_.reuse_or_fill(bytes, "the per-vertex state", [&](std::byte* target) {
        place_all(*processor_, reinterpret_cast<std::uint32_t*>(target), degrees);
      });
    });
    state_.degrees = reinterpret_cast<const std::uint32_t*>(degrees_.data());
    for (Mass* masses : {state_.scores, state_.shares}) clear(masses);
    lists_.fill_cache();
  }

  [[nodiscard]] const PathChoice& path() const override { return lists_.path(); }
  [[nodiscard]] std::uint64_t bytes_read() const override { return lists_.bytes_read(); }
  [[nodiscard]] Mass* scores() const override { return state_.scores; }

  Mass start_evenly(Mass score) override {
    return lists_.scan(Rescore{{}, state_, score, 0}).extra;
  }
  Mass start_from_scores() override { return lists_.scan(ShareScores{{}, state_}).extra; }

  Iterated iterate(Mass base, double damping) override {
    clear(state_.scores);
    lists_.visit_every_list(SumShares{{}, state_});
    const Tally tally = lists_.scan(Rescore{{}, state_, base, damping});
    return {.change = tally.cost, .dangling = tally.extra};
  }

 private:
  void clear(Mass* masses) { processor_->fill(masses, 0, lists_.vertices() * sizeof(Mass)); }

  std::shared_ptr<Processor> processor_;
  Arena arena_;
  Traversal<Operators> lists_;
  CachedMemory degrees_;
  RankState state_;
};

}  // namespace pmgpu::detail
