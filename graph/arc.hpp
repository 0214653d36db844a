#pragma once

#include <cstdint>

#include <pmgpu/detail/tile.hpp>

#include "base/sizes.hpp"

namespace pmgpu::detail {

inline constexpr Vertex kNoVertex = 0xFFFFFFFFU;
inline constexpr unsigned kTilesPerBlock = kBlockBytes / kTileBytes;

/// An arc as one number, so that arcs sort by source and then by target.
using Arc = std::uint64_t;

PMGPU_HOST_DEVICE constexpr Arc make_arc(Vertex source, Vertex target) {
  return (Arc{source} << 32U) | target;
}
PMGPU_HOST_DEVICE constexpr Vertex source_of(Arc arc) { return static_cast<Vertex>(arc >> 32U); }
PMGPU_HOST_DEVICE constexpr Vertex target_of(Arc arc) { return static_cast<Vertex>(arc); }

}  // namespace pmgpu::detail
