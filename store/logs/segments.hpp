#pragma once

// A segment is two ordinary arrays: the bytes of some records, and where each lies among them.

#include <memory>
#include <span>
#include <string>

#include "store/logs/log_layout.hpp"
#include "store/logs/record_buffer.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {

/// One log of one commit, whose space the caller keeps. It borrows its parts.
struct LogVersion {
  const std::shared_ptr<Store>& store;
  const std::string& name;
  const ObjectRecord& object;
};

/// As Log::read(), up to the segment's end. It has record `first`.
RecordBuffer read_segment(const LogVersion& log, const Segment& segment, std::uint64_t first,
                          std::uint64_t count);

/// What a new segment is made of, in this order.
struct SegmentParts {
  std::uint64_t first = 0;
  std::span<const Segment> merged;
  const RecordBuffer& of_slab;
  std::span<const RecordView> appended;

  [[nodiscard]] Segment whole() const;
};

/// Returns its members, which no commit names yet.
ArrayRecords write_segment(const LogVersion& log, const SegmentParts& parts);

/// The last of the log's segments that the fresh one should take in.
std::span<const Segment> segments_to_merge(const LogLayout& layout, const Segment& fresh);

}  // namespace pmgpu::detail
