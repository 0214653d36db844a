#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/arc.hpp"

namespace pmgpu::detail {

/// Packs neighbour lists into tiles, in a buffer that it reuses. Threads keep theirs side by side,
/// so each has cache lines of its own.
class alignas(128) ListEncoder {
 public:
  /// Weights of 1, 2 or 4 bytes are unsigned integers, and those of 8 are doubles.
  explicit ListEncoder(unsigned weight_bytes = 0) : weight_bytes_(weight_bytes) {}

  /// Starts afresh, with room for this many arcs.
  void reset(std::size_t arcs);
  /// Adds ascending arcs of one source, and returns the offset at which they start.
  std::size_t add_list(std::span<const Arc> arcs, std::span<const double> weights = {});
  /// Pads the last tile.
  void finish() { pad_tile(); }

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return std::as_bytes(std::span(buffer_).first(size_));
  }

 private:
  [[nodiscard]] unsigned room() const { return kTileBytes - (size_ % kTileBytes); }
  void pad_tile();
  void put_pack(std::span<const std::uint32_t> gaps, unsigned width);
  void put_weights(std::span<const double> weights);

  unsigned weight_bytes_;
  std::vector<std::uint8_t> buffer_;
  std::size_t size_ = 0;
};

}  // namespace pmgpu::detail
