#include "base/medium/bulk_io.hpp"

#include <algorithm>

namespace pmgpu::detail {

std::vector<IoPiece> back_to_back(std::span<const Extent> extents, std::byte* memory) {
  std::vector<IoPiece> pieces;
  pieces.reserve(extents.size());
  for (const Extent extent : extents) {
    pieces.push_back({extent.offset, {memory, extent.bytes}});
    memory += extent.bytes;
  }
  return pieces;
}

std::vector<IoPiece> split_pieces(std::span<const IoPiece> pieces, std::uint64_t largest) {
  std::vector<IoPiece> parts;
  for (const auto& [offset, memory] : pieces) {
    for (std::uint64_t at = 0; at < memory.size(); at += largest) {
      parts.push_back({offset + at, memory.subspan(at, std::min(largest, memory.size() - at))});
    }
  }
  return parts;
}

}  // namespace pmgpu::detail
