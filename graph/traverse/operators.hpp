#pragma once

// Graph algorithms are made of three operators, each of which exists in CUDA (gpu_operators.cuh)
// and for the CPU (cpu_operators.hpp). This is all that the twins share.
//
//   Tally scan(vertices, step)
//     For each word of a vertex bitmap: asks `step.candidates(word)`, calls `step(vertex)` for each
//     bit of the answer, and then `step.finish(word, candidates, chosen)`.
//
//   void traverse(on_medium, cached, pass, visit)
//     For each marked tile in two windows: calls `visit(vertex, piece)` for the pieces in it that
//     the pass asks for, and clears the mark.
//
//   void run_rounds(rounds)
//     Works through rounds of a short list of vertices, with only a barrier between them; see
//     worklist.hpp.

#include <cstdint>

#include "graph/arc.hpp"
#include "graph/traverse/bitmap.hpp"

namespace pmgpu::detail {

static_assert(kTilesPerBlock == kWordBits, "a word of tile marks stands for one block");

/// A GPU has other threads to run instead.
PMGPU_HOST_DEVICE inline void prefetch([[maybe_unused]] const void* address) {
#ifndef __CUDA_ARCH__
  __builtin_prefetch(address);
  asm volatile("");  // GCC drops a function or loop that only prefetches
#endif
}

/// A scan sums `cost` and `extra`, whose meanings are the step's.
struct StepResult {
  bool chosen = false;
  std::uint64_t cost = 0;
  std::uint64_t extra = 0;
};

struct Tally {
  std::uint64_t candidates = 0;
  std::uint64_t chosen = 0;
  std::uint64_t cost = 0;
  std::uint64_t extra = 0;
};

/// What a step or a visit derives from to take every vertex, and keep no bitmap.
struct OnAll {
  [[nodiscard]] PMGPU_HOST_DEVICE static std::uint32_t candidates(std::uint32_t /*word*/) {
    return ~0U;
  }
  [[nodiscard]] PMGPU_HOST_DEVICE static std::uint32_t wanted(std::uint32_t /*word*/) {
    return ~0U;
  }
  PMGPU_HOST_DEVICE static void finish(std::uint32_t /*word*/, std::uint32_t /*candidates*/,
                                       std::uint32_t /*chosen*/) {}
};

/// Where the lists of one side lie. The pointers are the processor's.
struct ListIndex {
  std::uint64_t* offsets = nullptr;
  /// The vertex that owns the first byte of each block, and then the last owner.
  Vertex* block_owners = nullptr;
  Vertex vertices = 0;
  Vertex owners = 0;  ///< the first so many have a list
  /// The blocks from here on are in the edge cache.
  std::uint64_t first_cached_block = ~std::uint64_t{0};

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint64_t list_bytes(Vertex v) const {
    return offsets[v + 1] - offsets[v];
  }
};

/// Which tiles of a list to read, counted from the list's first.
struct TileRange {
  std::uint32_t begin = 0;
  std::uint32_t end = 0xFFFFFFFFU;
};

/// One reading of some lists.
struct Pass {
  ListIndex index;
  TileRange range;
  Bitmap vertices;  ///< whose lists are read
  Bitmap tiles;     ///< which tiles that takes
};

/// Marks the tiles that the pass needs of one list. Of the bytes that were not marked before, the
/// cost is those on the medium, and the extra those in the cache.
PMGPU_HOST_DEVICE inline StepResult mark_tiles(const Pass& pass, Vertex v) {
  if (pass.index.list_bytes(v) == 0) return {};
  const std::uint64_t first_tile = pass.index.offsets[v] / kTileBytes;
  const std::uint64_t list_end = ceil_div(pass.index.offsets[v + 1], kTileBytes);
  const std::uint64_t range_end = first_tile + pass.range.end;
  const std::uint64_t begin = first_tile + pass.range.begin;
  const std::uint64_t end = list_end < range_end ? list_end : range_end;
  StepResult result{.chosen = begin < end};
  for (std::uint64_t word = begin / kWordBits; result.chosen && word * kWordBits < end; ++word) {
    const std::uint32_t bits = bits_below(end, word) & ~bits_below(begin, word);
    const std::uint64_t bytes = count_bits(pass.tiles.claim_all(word, bits)) * kTileBytes;
    (word < pass.index.first_cached_block ? result.cost : result.extra) += bytes;
  }
  return result;
}

/// The scan step that sets a pass up for the vertices that `visit.wanted(word)` names.
template <class Visit>
struct MarkTiles {
  Pass pass;
  Visit visit;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t candidates(std::uint32_t word) const {
    return visit.wanted(word);
  }
  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const { return mark_tiles(pass, v); }
  PMGPU_HOST_DEVICE void finish(std::uint32_t word, std::uint32_t /*candidates*/,
                                std::uint32_t chosen) const {
    pass.vertices.words[word] = chosen;
  }
};

/// The vertex whose list holds the first byte of the tile.
PMGPU_HOST_DEVICE inline Vertex first_owner(const ListIndex& index, std::uint64_t tile) {
  Vertex owner = index.block_owners[tile / kTilesPerBlock];
  for (Vertex above = index.block_owners[(tile / kTilesPerBlock) + 1] + 1; above - owner > 1;) {
    const Vertex middle = owner + ((above - owner) / 2);
    if (index.offsets[middle] <= tile * kTileBytes) {
      owner = middle;
    } else {
      above = middle;
    }
  }
  return owner;
}

/// The work of traverse() for one tile, whose bytes are at `words`. `from` is its first owner, or
/// what this returned for the tile before, which saves a search.
template <class Visit>
PMGPU_HOST_DEVICE Vertex visit_tile(const Pass& pass, std::uint64_t tile, Vertex from,
                                    const std::uint32_t* words, const Visit& visit) {
  const ListIndex& index = pass.index;
  const std::uint64_t stop = (tile + 1) * kTileBytes;
  const Vertex end = index.block_owners[(tile / kTilesPerBlock) + 1] + 1;
  for (Vertex v = pass.vertices.next(from, end); v < end; v = pass.vertices.next(v + 1, end)) {
    const std::uint64_t list_start = index.offsets[v];
    if (list_start >= stop) return v;
    const std::uint64_t list_stop = index.offsets[v + 1];
    const std::uint64_t nth_tile = tile - (list_start / kTileBytes);
    if (nth_tile >= pass.range.begin && nth_tile < pass.range.end) {
      visit(v, Piece::of(words, tile, list_start, list_stop, index.vertices));
    }
    if (list_stop > stop) return v;
  }
  return end;
}

}  // namespace pmgpu::detail
