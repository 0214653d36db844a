#pragma once

// The fixed points of docs/format.md.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/sizes.hpp"
#include "store/format/device_table.hpp"

namespace pmgpu::detail {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

inline constexpr std::uint32_t kFormatVersion = 2;
inline constexpr std::string_view kMagic{"PMGPU\r\n\x1a", 8};

// A reader must understand these.
inline constexpr std::uint64_t kDevicesFeature = 1;
inline constexpr std::uint64_t kSlabsFeature = 4;
/// A writer must understand it.
inline constexpr std::uint64_t kParityFeature = 2;

inline constexpr std::array<std::uint64_t, 2> kSuperblockOffsets{0, 64_KiB};
inline constexpr std::array<std::uint64_t, 2> kShutdownRecordOffsets{4_KiB, 68_KiB};
inline constexpr std::array<std::uint64_t, 2> kRepairRecordOffsets{8_KiB, 72_KiB};
inline constexpr std::uint64_t kHeaderBytes = 128_KiB;
inline constexpr std::uint64_t kSmallestNamespace = 256_KiB;

/// Locked exclusively by the writer.
inline constexpr Extent kWriterLock{0, 1};
/// Shared by all readers, and locked exclusively while formatting or destroying.
inline constexpr Extent kReaderLock{1, 1};

/// Shared by views of these blocks. Past the first device a byte stands for a block.
constexpr Extent space_lock(Extent blocks) {
  if (device_of(blocks.offset) == 0) return blocks;
  return {kLargestSize + (blocks.offset / kBlockBytes), ceil_div(blocks.bytes, kBlockBytes)};
}
constexpr Extent space_locked_by(Extent lock) {
  if (lock.offset < kLargestSize) return lock;
  return {(lock.offset - kLargestSize) * kBlockBytes, lock.bytes * kBlockBytes};
}

/// Shared by the readers of that commit.
constexpr Extent pin_lock(std::uint64_t generation) { return {(2 * kLargestSize) + generation, 1}; }

/// Shared by readers for whom the writer saves the blocks of that generation, before it changes
/// those of an array whose snapshot_flag is raised.
constexpr Extent snapshot_lock(std::uint64_t generation) {
  return {(3 * kLargestSize) + generation, 1};
}
constexpr Extent snapshot_flag(std::uint64_t array_id) {
  return {kLargestSize + (kLargestSize / 2) + (array_id % (kLargestSize / 2)), 1};
}

/// Shared by readers that have the array mapped, and exclusive while it is changed in place.
constexpr Extent use_lock(std::uint64_t array_id) {
  return {(4 * kLargestSize) + (array_id % kLargestSize), 1};
}

// Flags are locks that are only ever shared, and that others look for. See
// store/sharing/read_gate.hpp.
/// Raised by readers, for whom a change in place waits.
constexpr Extent reading_flag(std::uint64_t array_id) {
  return {use_lock(array_id).offset + kLargestSize, 1};
}
/// Raised by the writer during such a change.
constexpr Extent changing_flag(std::uint64_t array_id) {
  return {use_lock(array_id).offset + (2 * kLargestSize), 1};
}
/// Raised by the writer to ask new readers to let it go first.
constexpr Extent waiting_flag(std::uint64_t array_id) {
  return {use_lock(array_id).offset + (3 * kLargestSize), 1};
}

inline constexpr std::size_t kLongestName = 1024;
inline constexpr std::size_t kMostDimensions = 32;
inline constexpr std::uint64_t kMostAttributeBytes = 1_MiB;
inline constexpr std::uint64_t kLargestCatalog = 1_GiB;

using Uuid = std::array<std::byte, 16>;
using Page = std::array<std::byte, kBlockBytes>;

}  // namespace pmgpu::detail
