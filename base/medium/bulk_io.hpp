#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <pmgpu/error.hpp>

#include "base/sizes.hpp"

namespace pmgpu::detail {

/// Whole blocks of a medium, and the block-aligned memory that they move to or from.
struct IoPiece {
  std::uint64_t offset = 0;
  std::span<std::byte> memory;

  [[nodiscard]] IoPiece after(std::uint64_t bytes) const {
    return {offset + bytes, memory.subspan(bytes)};
  }
};

/// The extents, one after the other in `memory`.
std::vector<IoPiece> back_to_back(std::span<const Extent> extents, std::byte* memory);

std::vector<IoPiece> split_pieces(std::span<const IoPiece> pieces, std::uint64_t largest);

struct IoTally {
  std::uint64_t requests = 0;
  /// The requests that found all their bytes in the page cache.
  std::uint64_t cache_hits = 0;
};

/// A failure that knows where on the medium it happened.
class IoError : public Error {
 public:
  IoError(const Error& cause, std::uint64_t offset) : Error(cause), offset_(offset) {}
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

 private:
  std::uint64_t offset_;
};

/// Runs `call`, and gives its failure a place, unless it has one.
template <class Call>
auto at_offset(std::uint64_t offset, const Call& call) {
  try {
    return call();
  } catch (const IoError&) {
    throw;
  } catch (const Error& error) {
    throw IoError(error, offset);
  }
}

}  // namespace pmgpu::detail
