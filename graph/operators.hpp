#pragma once

// Graph algorithms are made of two operators, each of which exists in CUDA (gpu_operators.cuh) and
// for the CPU (cpu_operators.hpp). This is all that the twins share.
//
//   Tally scan(vertices, step)
//     For each word of a vertex bitmap: asks `step.candidates(word)`, calls `step(vertex)` for each
//     bit of the answer, and then `step.finish(word, candidates, chosen)`.
//
//   void traverse(window, pass, visit)
//     For each marked tile in the window: calls `visit(vertex, piece)` for the pieces in it that
//     the pass asks for, and clears the mark.

#include <cstdint>

#include "graph/bitmap.hpp"
#include "graph/tile.hpp"

namespace pmgpu::detail {

static_assert(kTilesPerBlock == kWordBits, "a word of tile marks stands for one block");

struct Verdict {
  bool chosen = false;
  std::uint64_t cost = 0;
};

struct Tally {
  std::uint64_t candidates = 0;
  std::uint64_t cost = 0;
};

/// Where the lists of one direction lie. The pointers are the processor's.
struct ListIndex {
  std::uint64_t* offsets = nullptr;
  /// The vertex that owns the first byte of each block, and then the last vertex.
  Vertex* block_owners = nullptr;
  Vertex vertices = 0;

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

/// The scan step that sets a pass up for the vertices that `visit.wanted(word)` names. Its cost is
/// the bytes of all marked tiles.
template <class Visit>
struct MarkTiles {
  Pass pass;
  Visit visit;

  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t candidates(std::uint32_t word) const {
    return visit.wanted(word);
  }

  PMGPU_HOST_DEVICE Verdict operator()(Vertex v) const {
    if (pass.index.list_bytes(v) == 0) return {};
    const std::uint64_t first_tile = pass.index.offsets[v] / kTileBytes;
    const std::uint64_t list_end = ceil_div(pass.index.offsets[v + 1], kTileBytes);
    const std::uint64_t range_end = first_tile + pass.range.end;
    const std::uint64_t begin = first_tile + pass.range.begin;
    const std::uint64_t end = list_end < range_end ? list_end : range_end;
    Verdict verdict{.chosen = begin < end};
    for (std::uint64_t word = begin / kWordBits; verdict.chosen && word * kWordBits < end; ++word) {
      const std::uint32_t bits = bits_below(end, word) & ~bits_below(begin, word);
      verdict.cost += std::uint64_t{count_bits(bits & ~pass.tiles.merge(word, bits))} * kTileBytes;
    }
    return verdict;
  }

  PMGPU_HOST_DEVICE void finish(std::uint32_t word, std::uint32_t /*candidates*/,
                                std::uint32_t chosen) const {
    pass.vertices.words[word] = chosen;
  }
};

/// The work of traverse() for one tile, whose bytes are at `words`.
template <class Visit>
PMGPU_HOST_DEVICE void visit_tile(const Pass& pass, std::uint64_t tile, const std::uint32_t* words,
                                  const Visit& visit) {
  const ListIndex& index = pass.index;
  const std::uint64_t start = tile * kTileBytes;
  const std::uint64_t stop = start + kTileBytes;
  Vertex owner = index.block_owners[tile / kTilesPerBlock];
  const Vertex end = index.block_owners[(tile / kTilesPerBlock) + 1] + 1;
  for (Vertex above = end; above - owner > 1;) {
    const Vertex middle = owner + ((above - owner) / 2);
    if (index.offsets[middle] <= start) {
      owner = middle;
    } else {
      above = middle;
    }
  }

  for (Vertex v = pass.vertices.next(owner, end); v < end; v = pass.vertices.next(v + 1, end)) {
    const std::uint64_t list_start = index.offsets[v];
    if (list_start >= stop) return;
    const std::uint64_t list_stop = index.offsets[v + 1];
    const std::uint64_t nth_tile = tile - (list_start / kTileBytes);
    if (nth_tile < pass.range.begin || nth_tile >= pass.range.end) continue;
    visit(v, Piece{.tile = words,
                   .begin = nth_tile == 0 ? static_cast<unsigned>(list_start - start) : 0,
                   .end = list_stop < stop ? static_cast<unsigned>(list_stop - start) : kTileBytes,
                   .vertices = index.vertices,
                   .is_whole_list = nth_tile == 0 && list_stop <= stop});
  }
}

}  // namespace pmgpu::detail
