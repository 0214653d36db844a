#pragma once

// What breadth-first search does at each vertex, on either processor.

#include <cstdint>

#include "graph/traverse/heads.hpp"

namespace pmgpu::detail {

/// In the processor's memory.
struct BfsState {
  std::uint32_t* depths = nullptr;
  Bitmap settled;   ///< has its depth
  Bitmap seen;      ///< is settled, or was found in the current level
  Bitmap frontier;  ///< was settled last
  Heads heads;
};

inline constexpr std::uint32_t kNoDepth = 0xFFFFFFFFU;

/// An estimate: a short list costs a whole tile when it is read alone, and only its own bytes when
/// its neighbours are read too.
PMGPU_HOST_DEVICE inline std::uint64_t cost_of_reading(std::uint64_t bytes) {
  return bytes == 0 ? 0 : bytes + (kTileBytes / 4);
}

/// Turns what was found into the next frontier. Its cost is that of pushing from there.
struct Settle {
  BfsState state;
  ListIndex out;
  std::uint32_t depth;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t candidates(std::uint32_t word) const {
    return state.seen.words[word] & ~state.settled.words[word];
  }
  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    state.depths[v] = depth;
    return {.cost = cost_of_reading(out.list_bytes(v))};
  }
  PMGPU_HOST_DEVICE void finish(std::uint32_t word, std::uint32_t found,
                                std::uint32_t /*chosen*/) const {
    state.frontier.words[word] = found;
    if (found != 0) state.settled.words[word] |= found;
  }
};

/// Top-down: the frontier finds its out-neighbours.
struct Push {
  BfsState state;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t wanted(std::uint32_t word) const {
    return state.frontier.words[word];
  }
  PMGPU_HOST_DEVICE void operator()(Vertex /*v*/, const Piece& piece) const {
    piece.for_each([&](Vertex neighbour) {
      if (!state.seen.test(neighbour)) state.seen.set(neighbour);
      return true;
    });
  }
};

/// Bottom-up, without touching the medium: unseen vertices look for a parent among their heads. Any
/// settled in-neighbour of theirs is in the frontier. Its cost is that of pulling for the rest.
struct ProbeHeads {
  BfsState state;
  ListIndex in;
  /// How far into a list a parent is expected.
  std::uint64_t bytes_to_parent;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t candidates(std::uint32_t word) const {
    return ~state.seen.words[word];
  }
  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    for (unsigned plane = 0; plane < state.heads.planes; ++plane) {
      const Vertex neighbour = state.heads.at(plane, v);
      if (neighbour == kNoVertex) break;
      if (state.settled.test(neighbour)) return {.chosen = true};
    }
    if (state.heads.complete.test(v)) return {};
    const std::uint64_t bytes = in.list_bytes(v);
    return {.cost = cost_of_reading(bytes < bytes_to_parent ? bytes : bytes_to_parent)};
  }
  PMGPU_HOST_DEVICE void finish(std::uint32_t word, std::uint32_t /*candidates*/,
                                std::uint32_t found) const {
    if (found != 0) state.seen.words[word] |= found;
  }
};

/// Bottom-up: the vertices that their heads did not decide read on in their lists.
struct Pull {
  BfsState state;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t wanted(std::uint32_t word) const {
    return ~(state.seen.words[word] | state.heads.complete.words[word]);
  }
  PMGPU_HOST_DEVICE void operator()(Vertex v, const Piece& piece) const {
    piece.for_each([&](Vertex neighbour) {
      if (!state.settled.test(neighbour)) return true;
      state.seen.set(v);
      return false;
    });
  }
};

/// Top-down from a thin frontier. It leaves `settled` behind, for SettleExplored to catch up.
struct Explore {
  BfsState state;
  std::uint32_t first_depth;

  [[nodiscard]] const void* word_of(Vertex v) const { return state.depths + v; }
  template <class Next>
  PMGPU_HOST_DEVICE bool take(const Round& round, Vertex v, Next& /*next*/) const {
    state.depths[v] = first_depth + round.number;
    return true;
  }
  template <class Next>
  PMGPU_HOST_DEVICE void visit(const Round& /*round*/, Vertex /*v*/, const Piece& piece,
                               Next& next) const {
    piece.for_each([&](Vertex neighbour) {
      if (state.seen.claim(neighbour)) next.push(neighbour);
      return true;
    });
  }
};

struct SettleExplored {
  BfsState state;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t candidates(std::uint32_t word) const {
    return state.seen.words[word] & ~state.settled.words[word];
  }
  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    return {.chosen = state.depths[v] != kNoDepth};
  }
  PMGPU_HOST_DEVICE void finish(std::uint32_t word, std::uint32_t /*candidates*/,
                                std::uint32_t explored) const {
    state.settled.words[word] |= explored;
  }
};

}  // namespace pmgpu::detail
