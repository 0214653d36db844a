#include "base/medium.hpp"

namespace pmgpu::detail {

void Medium::flush_mapped(const Mapping& /*mapping*/, std::uint64_t offset,
                          std::span<const Extent> parts) {
  for (const Extent part : parts) flush({offset + part.offset, part.bytes});
}

IoTally Medium::read_bulk(std::span<const IoPiece> pieces) {
  for (const IoPiece& piece : pieces) {
    at_offset(piece.offset, [&] { read(piece.offset, piece.memory); });
  }
  return {.requests = pieces.size()};
}

IoTally Medium::write_bulk(std::span<const IoPiece> pieces) {
  for (const IoPiece& piece : pieces) {
    at_offset(piece.offset, [&] { write(piece.offset, piece.memory); });
  }
  return {.requests = pieces.size()};
}

}  // namespace pmgpu::detail
