#pragma once

#include "store/format/parity_layout.hpp"
#include "support/store/media.hpp"

namespace pmgpu::test {

/// Of the blocks in a run so long, no two share a parity block.
inline constexpr std::uint64_t kParityRow = ParityLayout::kWidth * kBlockBytes;

/// Blocks that differ, and all have one checksum, since each ends with a CRC32C of its own. Parity
/// that is out of date turns one into other bytes that pass.
Bytes self_checked_blocks(std::uint64_t count, std::uint64_t seed);

/// Of a medium. A second call undoes it.
void invert(Medium& medium, Extent run);
/// Inverts one byte of an array and the parity that covers it, so that it cannot be mended.
void ruin(const std::function<void(std::uint64_t offset)>& flip, const ArrayRecord& array,
          std::uint64_t offset);
inline void ruin(const TestMedium& medium, const ArrayRecord& array, std::uint64_t offset = 0) {
  ruin([&](std::uint64_t at) { medium.flip(at); }, array, offset);
}

/// Whether every copy's parity is, to the bit, what docs/format.md says, where it counts.
testing::AssertionResult has_exact_parity(const Array& array);

}  // namespace pmgpu::test
