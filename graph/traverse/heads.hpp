#pragma once

#include <algorithm>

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

/// Fills up to `most` planes, as far as the budget allows, and returns their memory. The bitmap is
/// the caller's.
template <class Operators>
Address fill_heads(Traversal<Operators>& lists, unsigned most, Heads& heads) {
  Processor& processor = lists.processor();
  lists.clear(heads.complete);
  heads.plane_stride = round_up(lists.vertices(), kWordBits);
  const std::uint64_t plane_bytes = heads.plane_stride * sizeof(Vertex);
  if (plane_bytes == 0) return nullptr;
  heads.planes = static_cast<unsigned>(
      std::min<std::uint64_t>(most, processor.own_budget().spare() / plane_bytes));
  if (heads.planes == 0) return nullptr;
  Address memory = processor.allocate(heads.planes * plane_bytes, "the cache of first neighbours");
  heads.neighbours = reinterpret_cast<Vertex*>(memory.get());
  processor.fill(heads.neighbours, 0xFF, heads.planes * plane_bytes);
  lists.visit_lists(Lists::in, {0, 1}, FillHeads{{}, heads});
  lists.end_set_up();
  return memory;
}

}  // namespace pmgpu::detail
