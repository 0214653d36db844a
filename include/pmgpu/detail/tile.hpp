#pragma once

// Neighbour lists as they are stored; docs/format.md has the layout. Not part of the API.
//
// The lists lie end to end and are cut into tiles of one cache line, which is also one request over
// PCIe. A tile decodes alone, so a thread can take any tile and a hub is shared among many.

#include <cstdint>
#include <cstring>

#include <pmgpu/detail/host_device.hpp>

namespace pmgpu::detail {

/// A vertex's position in the stored order: by falling degree.
using Vertex = std::uint32_t;

inline constexpr unsigned kTileBytes = 128;
inline constexpr unsigned kTileWords = kTileBytes / 4;

/// A pack is one header byte, up to this many gaps of one width, and then their weights, if any.
inline constexpr unsigned kGapsPerPack = 8;
/// As a header: the rest of the tile is unused.
inline constexpr std::uint8_t kPadding = 0xFF;

/// Without its weights.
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

  /// Of a list that takes bytes [list_start, list_stop), and has some in tile `number`.
  PMGPU_HOST_DEVICE static Piece of(const std::uint32_t* words, std::uint64_t number,
                                    std::uint64_t list_start, std::uint64_t list_stop,
                                    Vertex vertices) {
    const std::uint64_t start = number * kTileBytes;
    const std::uint64_t stop = start + kTileBytes;
    return {.tile = words,
            .begin = list_start > start ? static_cast<unsigned>(list_start - start) : 0,
            .end = list_stop < stop ? static_cast<unsigned>(list_stop - start) : kTileBytes,
            .vertices = vertices,
            .is_whole_list = list_start >= start && list_stop <= stop};
  }

  /// For lists without weights. Calls `visit(neighbour)` in ascending order for as long as it
  /// returns true.
  template <class Visit>
  PMGPU_HOST_DEVICE void for_each(Visit&& visit) const {
    for_each_arc(0, [&](Vertex neighbour, double /*weight*/) { return visit(neighbour); });
  }

  /// The same with `visit(neighbour, weight)`. Where weights take no bytes, they are 1.
  template <class Visit>
  PMGPU_HOST_DEVICE void for_each_arc(unsigned weight_bytes, Visit&& visit) const {
    Vertex smallest = 0;
    for (unsigned at = begin; at < end;) {
      const unsigned header = (tile[at / 4] >> (8 * (at % 4))) & 0xFFU;
      const unsigned count = (header >> 5U) + 1;
      const unsigned width = (header & 31U) + 1;
      unsigned bit = 8 * (at + 1);
      const unsigned weights = at + pack_bytes(count, width);
      at = weights + (count * weight_bytes);
      if (header == kPadding || at > end) return;

      for (unsigned i = 0; i < count; ++i, bit += width) {
        const Vertex neighbour = smallest + bits_at(bit, width);
        if (neighbour >= vertices ||
            !visit(neighbour, weight_at(weights + (i * weight_bytes), weight_bytes))) {
          return;
        }
        smallest = neighbour + 1;
      }
    }
  }

 private:
  [[nodiscard]] PMGPU_HOST_DEVICE std::uint32_t bits_at(unsigned bit, unsigned width) const {
#ifdef __CUDA_ARCH__
    // Where the second word wraps around, the mask drops all of it.
    const std::uint64_t pair =
        tile[bit / 32] | (std::uint64_t{tile[((bit / 32) + 1) % kTileWords]} << 32U);
    return static_cast<std::uint32_t>(pair >> (bit % 32)) & (0xFFFFFFFFU >> (32 - width));
#else
    const unsigned byte = bit / 8 < kTileBytes - 8 ? bit / 8 : kTileBytes - 8;
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, reinterpret_cast<const char*>(tile) + byte, sizeof bytes);
    return static_cast<std::uint32_t>(bytes >> (bit - (8 * byte))) & (0xFFFFFFFFU >> (32 - width));
#endif
  }

  [[nodiscard]] PMGPU_HOST_DEVICE double weight_at(unsigned byte, unsigned bytes) const {
    if (bytes == 0) return 1;
    if (bytes < sizeof(double)) return bits_at(8 * byte, 8 * bytes);
    const std::uint64_t bits =
        bits_at(8 * byte, 32) | (std::uint64_t{bits_at((8 * byte) + 32, 32)} << 32U);
    double weight = 0;
    std::memcpy(&weight, &bits, sizeof weight);
    return weight;
  }
};

}  // namespace pmgpu::detail
