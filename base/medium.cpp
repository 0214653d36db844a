#include "base/medium.hpp"

namespace pmgpu::detail {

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
