#pragma once

// Neighbour lists as they are stored; docs/format.md has the layout.
//
// The lists lie end to end and are cut into tiles of one cache line, which is also one request over
// PCIe. A tile decodes alone, so a thread can take any tile and a hub is shared among many.

#include <cstdint>

#include <pmgpu/detail/host_device.hpp>

#include "base/sizes.hpp"

namespace pmgpu::detail {

/// A vertex's position in the stored order: by falling degree.
using Vertex = std::uint32_t;
inline constexpr Vertex kNoVertex = 0xFFFFFFFFU;

inline constexpr unsigned kTileBytes = 128;
inline constexpr unsigned kTileWords = kTileBytes / 4;
inline constexpr unsigned kTilesPerBlock = kBlockBytes / kTileBytes;

/// A pack is one header byte and up to this many gaps of one width.
inline constexpr unsigned kGapsPerPack = 8;
/// As a header: the rest of the tile is unused.
inline constexpr std::uint8_t kPadding = 0xFF;

PMGPU_HOST_DEVICE constexpr unsigned pack_bytes(unsigned count, unsigned width) {
  return 1 + (((count * width) + 7) / 8);
}

/// The part of one list that lies in one tile.
struct Piece {
  const std::uint32_t* tile;
  unsigned begin;  ///< bytes into the tile
  unsigned end;
  Vertex vertices;  ///< decoding stops at a neighbour past this, so damage cannot index wildly
  bool is_whole_list;

  /// Calls `visit(neighbour)` in ascending order for as long as it returns true.
  template <class Visit>
  PMGPU_HOST_DEVICE void for_each(Visit&& visit) const {
    Vertex smallest = 0;
    for (unsigned at = begin; at < end;) {
      const unsigned header = (tile[at / 4] >> (8 * (at % 4))) & 0xFFU;
      const unsigned count = (header >> 5U) + 1;
      const unsigned width = (header & 31U) + 1;
      unsigned bit = 8 * (at + 1);
      at += pack_bytes(count, width);
      if (header == kPadding || at > end) return;

      const std::uint32_t mask = 0xFFFFFFFFU >> (32 - width);
      for (unsigned i = 0; i < count; ++i, bit += width) {
        // Where the second word wraps around, the mask drops all of it.
        const std::uint64_t pair =
            tile[bit / 32] | (std::uint64_t{tile[((bit / 32) + 1) % kTileWords]} << 32U);
        const Vertex neighbour = smallest + (static_cast<std::uint32_t>(pair >> (bit % 32)) & mask);
        if (neighbour >= vertices || !visit(neighbour)) return;
        smallest = neighbour + 1;
      }
    }
  }
};

/// An arc as one number, so that arcs sort by source and then by target.
using Arc = std::uint64_t;

PMGPU_HOST_DEVICE constexpr Arc make_arc(Vertex source, Vertex target) {
  return (Arc{source} << 32U) | target;
}
PMGPU_HOST_DEVICE constexpr Vertex source_of(Arc arc) { return static_cast<Vertex>(arc >> 32U); }
PMGPU_HOST_DEVICE constexpr Vertex target_of(Arc arc) { return static_cast<Vertex>(arc); }

}  // namespace pmgpu::detail
