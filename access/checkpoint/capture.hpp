#pragma once

// What a processor does for a checkpoint: find the chunks of a buffer that have changed, and copy
// them out with their checksums and their parity.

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
  /// Of a chunk of parity, a bit for each block that was copied.
  std::uint32_t parity_blocks;
};

/// Addresses are the processor's. `known`, `is_copied` and `reports` have an entry for each chunk.
struct Capture {
  const std::byte* source = nullptr;
  std::uint64_t bytes = 0;
  /// Whole blocks; the last is padded with zeros.
  std::byte* target = nullptr;
  /// Of what the checkpoint's target holds. They are brought up to date.
  Digest* known = nullptr;
  std::uint8_t* is_copied = nullptr;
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

/// Some parity blocks of a buffer whose chunks have all been captured. Each is computed from the
/// buffer, if a member was copied. Blocks count from `first`. See ParityLayout.
struct ParityCapture {
  static constexpr std::uint64_t kStripeBlocks = 4160;
  /// Stored parity has these bits of its first byte inverted. The sums are without that.
  static constexpr std::uint8_t kPad = 0xFF;

  /// All of it, but with the parity's target and reports.
  Capture buffer;
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint64_t width = 0;
  std::uint64_t stripes = 0;
  std::uint64_t first_in_column_0 = 0;

  /// Blocks of the buffer, `width` apart.
  struct Members {
    std::uint64_t first;
    std::uint64_t end;
  };
  [[nodiscard]] PMGPU_HOST_DEVICE Members members_of(std::uint64_t block) const {
    const std::uint64_t stripe = (first + block) / width;
    const std::uint64_t start = stripe * kStripeBlocks;
    return {start + ((first + block + first_in_column_0) % width),
            stripe + 1 < stripes ? start + kStripeBlocks
                                 : (buffer.bytes + kBlockBytes - 1) / kBlockBytes};
  }

  /// By the members that fall to one of so many lanes.
  [[nodiscard]] PMGPU_HOST_DEVICE bool is_due(Members members, unsigned lane,
                                              unsigned lanes) const {
    bool is_any_copied = buffer.everything;
    for (auto block = members.first + (lane * width); block < members.end; block += lanes * width)
      is_any_copied |= buffer.is_copied[block / kBlocksPerChunk] != 0;
    return is_any_copied;
  }
};

/// The stream that a checkpoint's buffers belong to.
class Capturer {
 public:
  Capturer() = default;
  Capturer(const Capturer&) = delete;
  Capturer& operator=(const Capturer&) = delete;
  virtual ~Capturer() = default;

  /// Both queue it.
  virtual void capture(const Capture& work) = 0;
  virtual void capture_parity(const ParityCapture& work) = 0;
  [[nodiscard]] virtual Fence fence() = 0;
};

}  // namespace pmgpu::detail
