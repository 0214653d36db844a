#pragma once

#include <algorithm>
#include <string>

#include "graph/traverse/traversal.hpp"

namespace pmgpu::detail {

/// The first in-neighbours of each vertex, which are its largest hubs, in the processor's memory.
/// One plane per place in the list, so that a vertex that is decided early reads no more.
struct Heads {
  Vertex* neighbours = nullptr;  ///< kNoVertex past the end of a list
  unsigned planes = 0;
  std::uint64_t plane_stride = 0;
  Bitmap complete;  ///< has no other in-neighbours

  [[nodiscard]] PMGPU_HOST_DEVICE Vertex& at(unsigned plane, Vertex v) const {
    return neighbours[(plane * plane_stride) + v];
  }
};

struct FillHeads : OnAll {
  Heads heads;

  PMGPU_HOST_DEVICE void operator()(Vertex v, const Piece& piece) const {
    unsigned count = 0;
    piece.for_each([&](Vertex neighbour) {
      if (count < heads.planes) heads.at(count, v) = neighbour;
      return ++count <= heads.planes;
    });
    if (piece.is_whole_list && count <= heads.planes) heads.complete.set(v);
  }
};

/// Fills up to `most` planes, as far as the budget allows, and returns their memory. The caller's
/// bitmap serves if there is room for none.
template <class Operators>
CachedMemory fill_heads(Traversal<Operators>& lists, unsigned most, Heads& heads) {
  Processor& processor = lists.processor();
  CachedMemory memory(processor, lists.stored(Lists::in), "heads, up to " + std::to_string(most));
  heads.plane_stride = round_up(lists.vertices(), kWordBits);
  const std::uint64_t plane_bytes = heads.plane_stride * sizeof(Vertex);
  const std::uint64_t bitmap_bytes = heads.plane_stride / 8;
  const std::uint64_t spare = processor.own_budget().spare();
  if (plane_bytes == 0 || spare < plane_bytes + bitmap_bytes) {
    lists.clear(heads.complete);
    return memory;
  }
  const std::uint64_t planes = std::min<std::uint64_t>(most, (spare - bitmap_bytes) / plane_bytes);
  const std::uint64_t bytes = (planes * plane_bytes) + bitmap_bytes;
  const bool is_filled = memory.reuse(bytes);
  if (!is_filled) memory.allocate(bytes, "the cache of first neighbours");
  heads.planes = static_cast<unsigned>(memory.bytes() / plane_bytes);
  heads.neighbours = reinterpret_cast<Vertex*>(memory.data());
  heads.complete.words = heads.neighbours + (heads.planes * heads.plane_stride);
  if (is_filled) return memory;

  processor.fill(heads.neighbours, 0xFF, heads.planes * plane_bytes);
  lists.clear(heads.complete);
  lists.visit_lists(Lists::in, {0, 1}, FillHeads{{}, heads});
  lists.end_set_up();
  memory.keep();
  return memory;
}

}  // namespace pmgpu::detail
