#pragma once

// A segment is two ordinary arrays: the bytes of some records, and where each lies among them.

#include <functional>
#include <span>
#include <vector>

#include "store/logs/log_layout.hpp"
#include "store/logs/log_version.hpp"
#include "store/logs/record_buffer.hpp"

namespace pmgpu::detail {

/// Numbers are the log's, of records that the segment has. A lost one is Errc::damaged.
class SegmentReader {
 public:
  static constexpr std::uint64_t kPlacesAtOnce = 64_KiB;

  SegmentReader(const LogVersion& log, const Segment& segment)
      : name_(log.name),
        segment_(segment),
        index_(log.member(segment.index_member())),
        data_(log.member(segment.data_member())) {}

  /// Up to the segment's end, and kPlacesAtOnce. Lost ones are among them.
  [[nodiscard]] std::vector<RecordPlace> places(std::uint64_t first, std::uint64_t count) const;
  [[nodiscard]] RecordPlace place_of(std::uint64_t number) const;
  void read(std::uint64_t start, std::span<std::byte> out) const {
    data_.read(start, out, Verify::yes);
  }

  /// As Log::read(), up to the segment's end.
  [[nodiscard]] RecordBuffer read_records(std::uint64_t first, std::uint64_t count) const;

  /// Gets the start of a record, and the length of all of it.
  using Use = std::function<void(std::uint64_t number, RecordView start, std::uint64_t bytes)>;
  /// Of ascending numbers. It may leave out what follows a record's first `most_bytes`.
  void for_each(std::span<const std::uint64_t> numbers, std::uint64_t most_bytes,
                const Use& use) const;

 private:
  /// Empty if the first is lost.
  [[nodiscard]] RecordBuffer read_all_of(std::uint64_t first, std::uint64_t count) const;

  std::string name_;
  Segment segment_;
  StoredArray index_;
  StoredArray data_;
};

/// What a new segment of stored records is made of, in this order.
struct SegmentParts {
  std::uint64_t first = 0;
  std::span<const Segment> merged;
  const RecordBuffer* of_slab = nullptr;

  [[nodiscard]] Segment whole() const;
};

/// Returns its members, which no commit names yet.
ArrayRecords write_segment(const LogVersion& log, const SegmentParts& parts);

/// The last of the log's segments that should become one, and no more than `most`.
std::span<const Segment> segments_to_merge(const LogLayout& layout, std::size_t most);

// What a new one would take of the namespace.
std::uint64_t stored_array_bytes(const Store& store, std::uint64_t bytes);
std::uint64_t stored_segment_bytes(const Store& store, const Segment& segment);

}  // namespace pmgpu::detail
