#pragma once

// What breadth-first search does at each vertex, on either processor.

#include <cstdint>

#include "graph/operators.hpp"

namespace pmgpu::detail {

/// In the processor's memory.
struct BfsState {
  std::uint32_t* depths = nullptr;
  Bitmap settled;   ///< has its depth
  Bitmap seen;      ///< is settled, or was found in the current level
  Bitmap frontier;  ///< was settled last

  /// The first in-neighbours of each vertex, which are its largest hubs. One plane per place in the
  /// list, so that a vertex that finds its parent early reads no more.
  Vertex* heads = nullptr;
  unsigned planes = 0;
  std::uint64_t plane_stride = 0;
  Bitmap all_in_heads;  ///< has no other in-neighbours

  [[nodiscard]] PMGPU_HOST_DEVICE Vertex& head(unsigned plane, Vertex v) const {
    return heads[(plane * plane_stride) + v];
  }
};

/// An estimate: a short list costs a whole tile when it is read alone, and only its own bytes when
/// its neighbours are read too.
PMGPU_HOST_DEVICE inline std::uint64_t cost_of_reading(std::uint64_t bytes) {
  return bytes == 0 ? 0 : bytes + (kTileBytes / 4);
}

struct FillHeads {
  BfsState state;

  [[nodiscard]] PMGPU_HOST_DEVICE static std::uint32_t wanted(std::uint32_t /*word*/) {
    return ~0U;
  }
  PMGPU_HOST_DEVICE void operator()(Vertex v, const Piece& piece) const {
    unsigned count = 0;
    piece.for_each([&](Vertex neighbour) {
      if (count < state.planes) state.head(count, v) = neighbour;
      return ++count <= state.planes;
    });
    if (piece.is_whole_list && count <= state.planes) state.all_in_heads.set(v);
  }
};

/// Turns what was found into the next frontier. Its cost is that of pushing from there.
struct Settle {
  BfsState state;
  ListIndex out;
  std::uint32_t depth;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t candidates(std::uint32_t word) const {
    return state.seen.words[word] & ~state.settled.words[word];
  }
  PMGPU_HOST_DEVICE Verdict operator()(Vertex v) const {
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
  PMGPU_HOST_DEVICE Verdict operator()(Vertex v) const {
    for (unsigned plane = 0; plane < state.planes; ++plane) {
      const Vertex neighbour = state.head(plane, v);
      if (neighbour == kNoVertex) break;
      if (state.settled.test(neighbour)) return {.chosen = true};
    }
    if (state.all_in_heads.test(v)) return {};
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
    return ~(state.seen.words[word] | state.all_in_heads.words[word]);
  }
  PMGPU_HOST_DEVICE void operator()(Vertex v, const Piece& piece) const {
    piece.for_each([&](Vertex neighbour) {
      if (!state.settled.test(neighbour)) return true;
      state.seen.set(v);
      return false;
    });
  }
};

}  // namespace pmgpu::detail
