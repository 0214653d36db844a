#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/tile.hpp"

namespace pmgpu::detail {

/// Packs neighbour lists into tiles, in a buffer that it reuses.
class ListEncoder {
 public:
  /// Starts afresh, with room for this many arcs.
  void reset(std::size_t arcs);
  /// Adds ascending arcs of one source, and returns the offset at which they start.
  std::size_t add_list(std::span<const Arc> arcs);
  /// Pads the last tile.
  void finish() { pad_tile(); }

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return std::as_bytes(std::span(buffer_).first(size_));
  }

 private:
  [[nodiscard]] unsigned room() const { return kTileBytes - (size_ % kTileBytes); }
  void pad_tile();
  void put_pack(std::span<const std::uint32_t> gaps, unsigned width);

  std::vector<std::uint8_t> buffer_;
  std::size_t size_ = 0;
};

}  // namespace pmgpu::detail
