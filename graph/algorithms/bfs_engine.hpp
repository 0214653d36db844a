#pragma once

// Direction-optimising breadth-first search (Beamer, Asanovic and Patterson, SC 2012). The link is
// the bottleneck, so each level goes top-down or bottom-up, whichever is estimated to read fewer
// bytes of the lists. Most bottom-up steps end in the heads; the others read one tile, then three
// more, then the rest.

#include "graph/algorithms/bfs_steps.hpp"
#include "graph/algorithms/engines.hpp"
#include "graph/traverse/thin_frontier.hpp"

namespace pmgpu::detail {

template <class Operators>
class BfsEngineOn final : public BfsEngine {
 public:
  BfsEngineOn(const Graph& graph, const std::shared_ptr<Processor>& processor)
      : processor_(processor),
        lists_(graph, processor, arena_, Lists::out, Lists::in),
        thin_(lists_, arena_) {
    arena_.plan(state_.depths, lists_.vertices());
    for (Bitmap* bitmap :
         {&state_.settled, &state_.seen, &state_.frontier, &state_.heads.complete}) {
      lists_.plan(arena_, *bitmap);
    }
    lists_.open(arena_, "BFS");
    heads_ = fill_heads(lists_, Operators::kMostHeads, state_.heads);
  }

  [[nodiscard]] const PathChoice& path() const override { return lists_.path(); }

  BfsSummary run(Vertex source) override {
    const std::uint64_t bytes_before = lists_.bytes_read();
    processor_->fill(state_.depths, 0xFF, lists_.vertices() * sizeof(std::uint32_t));
    lists_.clear(state_.settled);
    lists_.clear(state_.seen);
    place(*processor_, state_.seen.words + (source / kWordBits), 1U << (source % kWordBits));
    thin_.reset();

    BfsSummary summary;
    for (std::uint32_t depth = 0;; ++depth) {
      const Tally frontier = lists_.scan(Settle{state_, lists_.index(Lists::out), depth});
      if (frontier.candidates == 0) break;
      summary.reached += frontier.candidates;
      summary.max_depth = depth;
      if (summary.reached == lists_.vertices() || frontier.cost == 0) break;
      if (!thin_.should_take_over(frontier.candidates)) {
        find_next_level(frontier.cost, lists_.vertices() - summary.reached);
        continue;
      }
      const auto explored = thin_.run(state_.frontier, Explore{state_, depth});
      summary.reached += explored.taken - frontier.candidates;
      summary.max_depth = depth += explored.rounds - 1;
      if (explored.next.count == 0) break;
      lists_.scan(SettleExplored{state_});
    }
    summary.bytes_read = lists_.bytes_read() - bytes_before;
    return summary;
  }

  [[nodiscard]] const std::uint32_t* depths() const override { return state_.depths; }

 private:
  void find_next_level(std::uint64_t push_cost, std::uint64_t unseen) {
    // Probing one vertex takes about as long as reading one byte of a list.
    if (push_cost > unseen) {
      // An arc leads into the frontier as often as the frontier has a share of all lists.
      constexpr std::uint64_t kBytesPerArc = 2;
      const std::uint64_t bytes_to_parent =
          Operators::kLeastRead + (kBytesPerArc * lists_.list_bytes(Lists::out) / push_cost);
      const Tally rest = lists_.scan(ProbeHeads{state_, lists_.index(Lists::in), bytes_to_parent});
      if (rest.cost == 0) return;
      if (rest.cost < push_cost) {
        pull();
        return;
      }
    }
    lists_.visit_lists(Lists::out, {}, Push{state_});
  }

  // In rounds, since most vertices find a parent in their first tile and need no other.
  void pull() {
    for (const TileRange range : {TileRange{0, 1}, TileRange{1, 4}, TileRange{.begin = 4}}) {
      if (!lists_.visit_lists(Lists::in, range, Pull{state_})) return;
    }
  }

  std::shared_ptr<Processor> processor_;
  Arena arena_;
  std::optional<CachedMemory> heads_;
  Traversal<Operators> lists_;
  ThinFrontier<Operators> thin_;
  BfsState state_;
};

}  // namespace pmgpu::detail
