#pragma once

// Direction-optimising breadth-first search (Beamer, Asanovic and Patterson, SC 2012). The link is
// the bottleneck, so each level goes whichever way reads fewer bytes of the lists.

#include <algorithm>

#include "graph/bfs_steps.hpp"
#include "graph/searcher.hpp"
#include "graph/traversal.hpp"

namespace pmgpu::detail {

template <class Operators>
class BfsSearcher final : public Searcher {
 public:
  /// Keeps up to `most_heads` in-neighbours of each vertex, as far as the budget allows.
  BfsSearcher(const Graph& graph, const std::shared_ptr<Processor>& processor, unsigned most_heads)
      : processor_(processor), lists_(graph, processor, arena_) {
    arena_.plan(state_.depths, lists_.vertices());
    for (Bitmap* bitmap : {&state_.settled, &state_.seen, &state_.frontier, &state_.all_in_heads}) {
      arena_.plan(bitmap->words, bitmap_words());
    }
    arena_.allocate(*processor_, "the search's per-vertex state");
    lists_.open();
    fill_heads(most_heads);
  }

  [[nodiscard]] const PathChoice& path() const override { return lists_.path(); }

  BfsSummary run(Vertex source) override {
    const std::uint64_t bytes_before = lists_.bytes_read();
    processor_->fill(state_.depths, 0xFF, lists_.vertices() * sizeof(std::uint32_t));
    clear(state_.settled);
    clear(state_.seen);
    const std::uint32_t source_bit = 1U << (source % kWordBits);
    processor_->upload(state_.seen.words + (source / kWordBits),
                       std::as_bytes(std::span(&source_bit, 1)));

    BfsSummary summary;
    for (std::uint32_t depth = 0;; ++depth) {
      const Tally frontier = lists_.scan(Settle{state_, lists_.index(Direction::out), depth});
      if (frontier.candidates == 0) break;
      summary.reached += frontier.candidates;
      summary.max_depth = depth;
      if (summary.reached == lists_.vertices() || frontier.cost == 0) break;
      find_next_level(frontier.cost, lists_.vertices() - summary.reached);
    }
    summary.bytes_read = lists_.bytes_read() - bytes_before;
    return summary;
  }

  [[nodiscard]] std::vector<std::uint32_t> depths() const override {
    std::vector<std::uint32_t> copy(lists_.vertices());
    processor_->download(state_.depths, std::as_writable_bytes(std::span(copy)));
    return copy;
  }

 private:
  [[nodiscard]] std::uint64_t bitmap_words() const {
    return ceil_div(lists_.vertices(), kWordBits);
  }
  void clear(Bitmap bitmap) {
    processor_->fill(bitmap.words, 0, bitmap_words() * sizeof(std::uint32_t));
  }

  void fill_heads(unsigned most) {
    clear(state_.all_in_heads);
    state_.plane_stride = bitmap_words() * kWordBits;
    const std::uint64_t plane_bytes = state_.plane_stride * sizeof(Vertex);
    if (plane_bytes == 0) return;
    state_.planes = static_cast<unsigned>(
        std::min<std::uint64_t>(most, processor_->own_budget().left() / plane_bytes));
    if (state_.planes == 0) return;
    heads_ = processor_->allocate(state_.planes * plane_bytes, "the search's neighbour cache");
    state_.heads = reinterpret_cast<Vertex*>(heads_.get());
    processor_->fill(state_.heads, 0xFF, state_.planes * plane_bytes);
    lists_.visit_lists(Direction::in, {0, 1}, FillHeads{state_});
    processor_->wait();
  }

  void find_next_level(std::uint64_t push_cost, std::uint64_t unseen) {
    // Probing one vertex takes about as long as reading one byte of a list.
    if (push_cost > unseen) {
      // An arc leads into the frontier as often as the frontier has a share of all lists.
      constexpr std::uint64_t kBytesPerArc = 2;
      const std::uint64_t bytes_to_parent =
          kTileBytes + (kBytesPerArc * lists_.list_bytes(Direction::out) / push_cost);
      const Tally rest =
          lists_.scan(ProbeHeads{state_, lists_.index(Direction::in), bytes_to_parent});
      if (rest.cost == 0) return;
      if (rest.cost < push_cost) {
        pull();
        return;
      }
    }
    lists_.visit_lists(Direction::out, {}, Push{state_});
  }

  // In rounds, since most vertices find a parent in their first tile and need no other.
  void pull() {
    for (const TileRange range : {TileRange{0, 1}, TileRange{1, 4}, TileRange{.begin = 4}}) {
      if (!lists_.visit_lists(Direction::in, range, Pull{state_})) return;
    }
  }

  std::shared_ptr<Processor> processor_;
  Arena arena_;
  Address heads_;
  Traversal<Operators> lists_;
  BfsState state_;
};

}  // namespace pmgpu::detail
