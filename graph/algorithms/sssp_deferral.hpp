#pragma once

// Most arcs of a social network belong to hubs, and only their lightest lie on shortest paths. So
// an undirected graph also stores the lightest sixteenth of the arcs of each vertex of degree 64 or
// more, by one limit for the whole graph. A hub relaxes these, and defers its other arcs until the
// search is that limit past it, since none matters sooner. By then few vertices are far enough to
// gain, and if their own lists are shorter than the deferred ones, they read those instead (the
// pruning of Chakaravarthy et al., IPDPS 2014). A directed graph reads every list.

#include "graph/algorithms/sssp_steps.hpp"

namespace pmgpu::detail {

/// Moves the hubs from the frontier to the deferred, and relaxes their light lists.
struct RelaxLight : RelaxNear {
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t wanted(std::uint32_t word) const {
    const std::uint32_t hubs = state.frontier.words[word] & bits_below(state.hubs, word);
    if (hubs == 0) return 0;
    state.frontier.words[word] &= ~hubs;
    waiting.words[word] &= ~hubs;
    state.deferred.words[word] |= hubs;
    return hubs;
  }
};

/// Chooses the vertices that a deferred arc could bring nearer, at the cost of their lists. Its
/// extra is that of the deferred lists.
struct SelectFar : OnAll {
  SsspState state;
  ListIndex lists;
  Distance due;  ///< no deferred arc ends nearer

  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    const bool is_far = state.distances[v] > due;
    const bool is_deferred = state.deferred.test(v);
    if (!is_far && !is_deferred) return {};
    const std::uint64_t bytes = lists.list_bytes(v);
    return {.chosen = is_far, .cost = is_far ? bytes : 0, .extra = is_deferred ? bytes : 0};
  }
  PMGPU_HOST_DEVICE void finish(std::uint32_t word, std::uint32_t /*candidates*/,
                                std::uint32_t far) const {
    state.far.words[word] = far;
  }
};

struct PullFar : ReadsDistances {
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t wanted(std::uint32_t word) const {
    return state.far.words[word];
  }
  template <class AnyPiece>
  PMGPU_HOST_DEVICE void operator()(Vertex v, const AnyPiece& piece) const {
    Distance least = kNoKey;
    piece.for_each_arc(state.weight_bytes, [&](Vertex neighbour, double weight) {
      const Distance start = relaxed::peek(state.distances[neighbour]);
      const Distance through = start == kNoKey ? kNoKey : extended(start, weight);
      least = through < least ? through : least;
      return true;
    });
    if (!relaxed::lower(state.distances[v], least)) return;
    static_cast<void>(state.pending.claim(v));
    relaxed::lower(*state.extreme, least);
  }
};

}  // namespace pmgpu::detail
