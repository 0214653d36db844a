#pragma once

// A frame is the records of one append in a slab, and checks itself. docs/format.md has its bytes.

#include <cstdint>
#include <span>
#include <vector>

#include "store/format/records.hpp"
#include "store/logs/open_slabs.hpp"
#include "store/logs/record_buffer.hpp"

namespace pmgpu::detail {

struct FrameHeader {
  std::uint64_t key = 0;  ///< tells it from what its place held before
  std::uint64_t check = 0;
  std::uint64_t bytes = 0;       ///< with this header
  std::uint64_t generation = 0;  ///< the newest as it was written
  std::uint32_t first = 0;       ///< so many records come before it in the slab
  std::uint32_t count = 0;
};

/// Without the padding to a whole unit.
std::uint64_t frame_bytes(std::span<const NewRecord> records);

/// The one that follows `end`, in whole units.
std::vector<std::byte> encode_frame(const Slab& slab, SlabEnd end, std::uint64_t generation,
                                    std::span<const NewRecord> records);

/// Whether one may lie in `room`, by its header alone.
bool begins_frame(const Slab& slab, Extent room, const FrameHeader& header);

/// `frame` has the bytes that such a header names. Empty unless it is whole.
std::vector<RecordView> decode_frame(const FrameHeader& header, std::span<const std::byte> frame);

}  // namespace pmgpu::detail
