#pragma once

// Connected components after Afforest (Sutton, Ben-Nun and Barak, IPDPS 2018). A lock-free
// union-find joins each vertex to its first two neighbours, which are heads. That already forms
// most of a giant component, whose members then need not read their lists.

#include "graph/algorithms/engines.hpp"
#include "graph/traverse/heads.hpp"

namespace pmgpu::detail {

/// A union-find forest that threads share without locks. A parent is never after its child and only
/// ever falls, so a stale read still gives an ancestor. Vertex 0, the largest hub, is always a
/// root.
struct Forest {
  Vertex* parents = nullptr;

  [[nodiscard]] PMGPU_HOST_DEVICE Vertex root_of(Vertex v) const {
    for (Vertex parent = relaxed::peek(parents[v]); parent != v;) {
      const Vertex above = relaxed::peek(parents[parent]);
      if (above != parent) relaxed::lower(parents[v], above);
      v = parent;
      parent = above;
    }
    return v;
  }

  PMGPU_HOST_DEVICE void join(Vertex a, Vertex b) const {
    for (a = root_of(a), b = root_of(b); a != b;) {
      const Vertex high = a > b ? a : b;
      b = a > b ? b : a;
      const Vertex parent = relaxed::replace(parents[high], high, b);
      if (parent == high) return;
      a = root_of(parent);
    }
  }
};

/// In the processor's memory.
struct ComponentsState {
  Forest forest;
  Heads heads;
  Bitmap outside;  ///< is not in the tree of vertex 0
  std::uint32_t* sizes = nullptr;
  std::uint32_t* largest = nullptr;
};

struct PlantForest : OnAll {
  ComponentsState state;

  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    const Vertex head = state.heads.planes > 0 ? state.heads.at(0, v) : v;
    state.forest.parents[v] = head < v ? head : v;
    return {};
  }
};

struct JoinHeads : OnAll {
  ComponentsState state;

  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    for (unsigned plane = 0; plane < state.heads.planes; ++plane) {
      const Vertex head = state.heads.at(plane, v);
      if (head != kNoVertex && (plane > 0 || head > v)) state.forest.join(v, head);
    }
    return {};
  }
};

/// Points vertices straight at their roots. Its cost counts those that stay outside, and its extra
/// the roots among them.
struct Flatten {
  ComponentsState state;
  bool all;  ///< or just those that were outside

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t candidates(std::uint32_t word) const {
    return all ? ~0U : state.outside.words[word];
  }
  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    const Vertex root = state.forest.root_of(v);
    relaxed::lower(state.forest.parents[v], root);
    if (root == 0) return {};
    return {.chosen = true, .cost = 1, .extra = root == v ? 1U : 0U};
  }
  PMGPU_HOST_DEVICE void finish(std::uint32_t word, std::uint32_t /*candidates*/,
                                std::uint32_t outside) const {
    state.outside.words[word] = outside;
  }
};

struct JoinLists {
  ComponentsState state;
  Lists side;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t wanted(std::uint32_t word) const {
    return state.outside.words[word] &
           (side == Lists::in ? ~state.heads.complete.words[word] : ~0U);
  }
  PMGPU_HOST_DEVICE void operator()(Vertex v, const Piece& piece) const {
    piece.for_each([&](Vertex neighbour) {
      state.forest.join(v, neighbour);
      return true;
    });
  }
};

struct CountOutside : OnAll {
  ComponentsState state;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t candidates(std::uint32_t word) const {
    return state.outside.words[word];
  }
  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    relaxed::raise(*state.largest, relaxed::add(state.sizes[state.forest.parents[v]], 1) + 1);
    return {};
  }
};

template <class Operators>
class ComponentsEngineOn final : public ComponentsEngine {
 public:
  ComponentsEngineOn(const Graph& graph, const std::shared_ptr<Processor>& processor)
      : processor_(processor),
        directed_(graph.directed()),
        lists_(graph, processor, arena_, Lists::in, Lists::out) {
    arena_.plan(state_.forest.parents, lists_.vertices());
    arena_.plan(state_.sizes, lists_.vertices());
    arena_.plan(state_.largest, 1);
    lists_.plan(arena_, state_.outside);
    lists_.plan(arena_, state_.heads.complete);
    lists_.open(arena_, "finding components");
    heads_ = fill_heads(lists_, 2, state_.heads);
  }

  [[nodiscard]] const PathChoice& path() const override { return lists_.path(); }

  ComponentsSummary run() override {
    if (lists_.vertices() == 0) return {};
    const std::uint64_t bytes_before = lists_.bytes_read();
    lists_.scan(PlantForest{{}, state_});
    lists_.scan(JoinHeads{{}, state_});
    lists_.scan(Flatten{state_, true});
    lists_.visit_lists(Lists::in, {}, JoinLists{state_, Lists::in});
    if (directed_) lists_.visit_lists(Lists::out, {}, JoinLists{state_, Lists::out});
    const Tally outside = lists_.scan(Flatten{state_, false});

    std::uint64_t largest = lists_.vertices() - outside.cost;
    if (largest < outside.cost) largest = std::max(largest, largest_outside());
    return {1 + outside.extra, largest, lists_.bytes_read() - bytes_before};
  }

  [[nodiscard]] const Vertex* roots() const override { return state_.forest.parents; }

 private:
  std::uint64_t largest_outside() {
    processor_->fill(state_.sizes, 0, lists_.vertices() * sizeof(std::uint32_t));
    processor_->fill(state_.largest, 0, sizeof(std::uint32_t));
    lists_.scan(CountOutside{{}, state_});
    return fetch(*processor_, state_.largest);
  }

  std::shared_ptr<Processor> processor_;
  bool directed_;
  Arena arena_;
  std::optional<CachedMemory> heads_;
  Traversal<Operators> lists_;
  ComponentsState state_;
};

}  // namespace pmgpu::detail
