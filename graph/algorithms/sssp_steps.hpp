#pragma once

// What the search for shortest paths does at each vertex, on either processor.

#include <cmath>
#include <cstdint>
#include <cstring>

#include "graph/traverse/worklist.hpp"

namespace pmgpu::detail {

/// The bits of a double that is not negative, which compare as it does. Unreached is kNoKey.
using Distance = std::uint64_t;

PMGPU_HOST_DEVICE inline double length_of(Distance distance) {
  double length = 0;
  std::memcpy(&length, &distance, sizeof length);
  return length;
}

PMGPU_HOST_DEVICE inline Distance extended(Distance distance, double weight) {
  const double length = length_of(distance) + weight;
  std::memcpy(&distance, &length, sizeof length);
  return distance;
}

/// In the processor's memory.
struct SsspState {
  Distance* distances = nullptr;
  Bitmap pending;               ///< has come nearer since its arcs were last relaxed
  Bitmap spare;                 ///< empty, but during thin rounds
  Bitmap frontier;              ///< is pending, and near enough to be relaxed now
  Bitmap deferred;              ///< has relaxed only its light arcs; see sssp_deferral.hpp
  Bitmap far;                   ///< could gain from a deferred arc
  Vertex hubs = 0;              ///< those before this one have light lists
  Distance* extreme = nullptr;  ///< where a step leaves the least or greatest distance that it saw
  unsigned weight_bytes = 0;

  /// Calls `lowered(neighbour, distance)` for each neighbour that this piece brings nearer.
  template <class AnyPiece, class Lowered>
  PMGPU_HOST_DEVICE void relax(Vertex v, const AnyPiece& piece, const Lowered& lowered) const {
    const Distance own = relaxed::peek(distances[v]);
    piece.for_each_arc(weight_bytes, [&](Vertex neighbour, double weight) {
      const Distance through = extended(own, weight);
      if (relaxed::lower(distances[neighbour], through)) lowered(neighbour, through);
      return true;
    });
  }
};

/// Chooses the frontier, at the cost of its lists, and notes the nearest that it leaves waiting.
/// Its extra is the hubs' part of the cost.
struct SelectNear {
  SsspState state;
  Bitmap waiting;  ///< the pending or the deferred
  ListIndex lists;
  Distance limit;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t candidates(std::uint32_t word) const {
    return waiting.words[word];
  }
  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    if (state.distances[v] <= limit) {
      const std::uint64_t bytes = lists.list_bytes(v);
      return {.chosen = true, .cost = bytes, .extra = v < state.hubs ? bytes : 0};
    }
    relaxed::lower(*state.extreme, state.distances[v]);
    return {};
  }
  PMGPU_HOST_DEVICE void finish(std::uint32_t word, std::uint32_t /*candidates*/,
                                std::uint32_t near) const {
    state.frontier.words[word] = near;
  }
};

/// What LookAhead asks of a visit.
struct ReadsDistances {
  static constexpr bool kReadsWeights = true;
  SsspState state;

  [[nodiscard]] const void* word_of(Vertex v) const { return state.distances + v; }
  [[nodiscard]] unsigned weight_bytes() const { return state.weight_bytes; }
};

/// The frontier stops waiting as its pass is set up, before any arc is relaxed.
struct RelaxNear : ReadsDistances {
  Bitmap waiting;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t wanted(std::uint32_t word) const {
    const std::uint32_t near = state.frontier.words[word];
    if (near != 0) waiting.words[word] &= ~near;
    return near;
  }
  template <class AnyPiece>
  PMGPU_HOST_DEVICE void operator()(Vertex v, const AnyPiece& piece) const {
    Distance least = kNoKey;
    state.relax(v, piece, [&](Vertex neighbour, Distance distance) {
      static_cast<void>(state.pending.claim(neighbour));
      least = distance < least ? distance : least;
    });
    if (least != kNoKey) relaxed::lower(*state.extreme, least);
  }
};

/// Takes the frontier out of the pending for thin rounds, or puts back what they left.
struct LendFrontier : OnAll {
  SsspState state;
  bool back;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t candidates(std::uint32_t word) const {
    const std::uint32_t lent = state.frontier.words[word];
    std::uint32_t& pending = state.pending.words[word];
    if (lent != 0) pending = back ? pending | lent : pending & ~lent;
    return 0;
  }
  PMGPU_HOST_DEVICE StepResult operator()(Vertex /*v*/) const { return {}; }
};

/// The frontier and the spare take turns as the record of a thin round's list, so that clearing a
/// vertex from this round cannot undo its entry for the next.
struct RelaxThin {
  SsspState state;
  double width;

  [[nodiscard]] const void* word_of(Vertex v) const { return state.distances + v; }
  [[nodiscard]] PMGPU_HOST_DEVICE Bitmap listed(std::uint32_t round) const {
    return round % 2 == 0 ? state.frontier : state.spare;
  }
  template <class Next>
  PMGPU_HOST_DEVICE void put_off(const Round& round, Vertex v, Distance distance,
                                 Next& next) const {
    if (listed(round.number + 1).claim(v)) next.push(v);
    next.note(distance);
  }

  template <class Next>
  PMGPU_HOST_DEVICE bool take(const Round& round, Vertex v, Next& next) const {
    listed(round.number).clear_around(v);
    const Distance distance = relaxed::peek(state.distances[v]);
    const std::uint32_t stretch = round.stretch();
    const double reach = stretch == 0 ? width : ldexp(width, static_cast<int>(stretch));
    if (distance <= extended(round.least_key, reach)) return true;
    next.count_carried_over();
    put_off(round, v, distance, next);
    return false;
  }
  template <class Next>
  PMGPU_HOST_DEVICE void visit(const Round& round, Vertex v, const Piece& piece, Next& next) const {
    state.relax(v, piece, [&](Vertex neighbour, Distance distance) {
      put_off(round, neighbour, distance, next);
    });
  }
};

/// Its cost counts the reached vertices.
struct FindFarthest : OnAll {
  SsspState state;

  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    if (state.distances[v] == kNoKey) return {};
    relaxed::raise(*state.extreme, state.distances[v]);
    return {.cost = 1};
  }
};

}  // namespace pmgpu::detail
