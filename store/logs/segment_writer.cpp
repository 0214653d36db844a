#include <algorithm>

#include "store/logs/array_filler.hpp"
#include "store/logs/segments.hpp"

namespace pmgpu::detail {
namespace {

/// It borrows the log.
class SegmentWriter {
 public:
  SegmentWriter(const LogVersion& log, const Segment& segment)
      : log_(log),
        segment_(segment),
        index_(log, segment.index_member(), Dtype::uint64, {segment.count, 2},
               attributes_of(segment)),
        data_(log, segment.data_member(), Dtype::uint8, {segment.data_bytes}) {}

  void add(const Segment& older) {
    const SegmentReader reader(log_, older);
    for (std::uint64_t at = older.first; at < older.end(); at += SegmentReader::kPlacesAtOnce)
      add_places(reader.places(at, older.count));
    std::vector<std::byte> piece;
    for (std::uint64_t at = 0; at < older.data_bytes; at += piece.size()) {
      piece.resize(std::min(ArrayFiller::kPieceBytes, older.data_bytes - at));
      reader.read(at, piece);
      data_.add(piece);
    }
  }
  void add(const RecordBuffer& records) {
    add_places(records.index);
    data_.add(records.data);
  }

  ArrayRecords seal() {
    return {{segment_.index_member(), index_.seal()}, {segment_.data_member(), data_.seal()}};
  }

 private:
  /// Of the data that comes next.
  void add_places(std::span<const RecordPlace> places) {
    for (RecordPlace place : places) {
      if (!place.is_lost()) place.start += data_.size();
      index_.add(std::as_bytes(std::span(&place, 1)));
    }
  }

  const LogVersion& log_;
  const Segment segment_;
  ArrayFiller index_;
  ArrayFiller data_;
};

}  // namespace

Segment SegmentParts::whole() const {
  Segment segment{first};
  for (const Segment& older : merged) {
    segment.count += older.count;
    segment.data_bytes += older.data_bytes;
    segment.sound_from = std::max(segment.sound_from, older.sound_from);
  }
  if (of_slab != nullptr) {
    for (const RecordPlace place : of_slab->index) {
      ++segment.count;
      if (place.is_lost()) segment.sound_from = segment.end();
    }
    segment.data_bytes += of_slab->data.size();
  }
  return segment;
}

ArrayRecords write_segment(const LogVersion& log, const SegmentParts& parts) {
  SegmentWriter writer(log, parts.whole());
  for (const Segment& older : parts.merged) writer.add(older);
  if (parts.of_slab != nullptr) writer.add(*parts.of_slab);
  return writer.seal();
}

// A merge makes each part eight times as long, so a record is copied few times.
std::span<const Segment> segments_to_merge(const LogLayout& layout, std::size_t most) {
  constexpr std::uint64_t kGrowth = 8;
  constexpr std::uint64_t kAlwaysMerged = 64_KiB;
  std::uint64_t total = 0;
  std::uint64_t largest = 0;
  std::size_t merged = 0;
  for (std::size_t count = 1; count <= most; ++count) {
    const Segment& older = layout.segments[layout.segments.size() - count];
    total += older.bytes();
    largest = std::max(largest, older.bytes());
    // What lies before `first` may have gaps, or will soon go.
    if (total > layout.longest_segment || older.first < layout.first) break;
    if (total <= kAlwaysMerged || total >= kGrowth * largest) merged = count;
  }
  return std::span(layout.segments).last(merged);
}

std::uint64_t stored_array_bytes(const Store& store, std::uint64_t bytes) {
  return ArrayRecord{.has_parity = store.gives_parity(), .bytes = bytes}.stored_bytes();
}

std::uint64_t stored_segment_bytes(const Store& store, const Segment& segment) {
  return stored_array_bytes(store, segment.data_bytes) +
         stored_array_bytes(store, segment.count * sizeof(RecordPlace));
}

}  // namespace pmgpu::detail
