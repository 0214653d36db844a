#pragma once

// What a processor does for a checkpoint: find the chunks of a buffer that have changed, and copy
// them out with their checksums.

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/checksum/digest.hpp"
#include "base/threads/fence.hpp"

namespace pmgpu::detail {

inline constexpr unsigned kBlocksPerChunk = 16;
inline constexpr std::uint64_t kChunkBytes = kBlocksPerChunk * kBlockBytes;

/// Written, to pinned memory, only for a chunk that was copied.
struct ChunkReport {
  Digest digest;
  /// Of whole blocks, padding included.
  std::array<std::uint32_t, kBlocksPerChunk> sums;
  std::uint64_t round;
};

/// Addresses are the processor's. `known` and `reports` have an entry for each chunk.
struct Capture {
  const std::byte* source = nullptr;
  std::uint64_t bytes = 0;
  /// Whole blocks; the last is padded with zeros.
  std::byte* target = nullptr;
  /// Of what the checkpoint's target holds. They are brought up to date.
  Digest* known = nullptr;
  ChunkReport* reports = nullptr;
  std::uint64_t round = 0;
  bool everything = false;
  lanes::LaneKey key{};

  /// One lane's share of a block, at any alignment, with zeros past the end.
  [[nodiscard]] PMGPU_HOST_DEVICE lanes::Share load(std::uint64_t block, unsigned lane) const {
    const std::uint64_t start = block * kBlockBytes;
    if (start + kBlockBytes <= bytes &&
        reinterpret_cast<std::uintptr_t>(source) % alignof(lanes::Words) == 0) {
      return lanes::load_share(reinterpret_cast<const lanes::Words*>(source + start), lane);
    }
    lanes::Share rows{};
    for (unsigned row = 0; row < lanes::kRows; ++row) {
      const std::uint64_t at = start + (((row * lanes::kLanes) + lane) * sizeof(lanes::Words));
      for (unsigned byte = 0; byte < sizeof(lanes::Words); ++byte) {
        const std::uint32_t value =
            at + byte < bytes ? static_cast<std::uint32_t>(source[at + byte]) : 0;
        rows[row].word[byte / 4] |= value << (8 * (byte % 4));
      }
    }
    return rows;
  }

  PMGPU_HOST_DEVICE void store(const lanes::Share& rows, std::uint64_t block, unsigned lane) const {
    auto* const words = reinterpret_cast<lanes::Words*>(target + (block * kBlockBytes));
    for (unsigned row = 0; row < lanes::kRows; ++row)
      words[(row * lanes::kLanes) + lane] = rows[row];
  }
};

/// The stream that a checkpoint's buffers belong to.
class Capturer {
 public:
  Capturer() = default;
  Capturer(const Capturer&) = delete;
  Capturer& operator=(const Capturer&) = delete;
  virtual ~Capturer() = default;

  /// Queues it.
  virtual void capture(const Capture& work) = 0;
  [[nodiscard]] virtual Fence fence() = 0;
};

}  // namespace pmgpu::detail
