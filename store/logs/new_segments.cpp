#include "store/logs/new_segments.hpp"

#include <cstring>
#include <deque>

#include "base/threads/parallel.hpp"
#include "store/logs/array_filler.hpp"
#include "store/logs/segments.hpp"

namespace pmgpu::detail {
namespace {

/// It stays in a core's cache while it is summed, stored and added to the parity.
constexpr std::uint64_t kGatheredBytes = 1_MiB;

/// The one that the records begin with: up to `longest` bytes, or one record.
Segment first_segment_of(std::span<const NewRecord> records, std::uint64_t longest,
                         std::vector<RecordPlace>* places = nullptr) {
  Segment segment;
  for (const NewRecord& record : records) {
    if (segment.count > 0 && segment.bytes() + room_for(record.size()) > longest) break;
    if (places != nullptr) places->push_back({segment.data_bytes, record.size()});
    ++segment.count;
    segment.data_bytes += padded_record(record.size());
  }
  return segment;
}

/// Part of one array, for one thread.
struct Share {
  const DraftArray::Claim* claim = nullptr;
  Extent part;
  const NewSegment* segment = nullptr;
  bool is_index = false;

  void write() const {
    if (is_index) {
      return claim->write(
          part.offset, std::as_bytes(std::span(segment->places)).subspan(part.offset, part.bytes));
    }
    const auto buffer = Mapping::scratch(kGatheredBytes);
    RecordView whole = buffer->bytes().first(part.bytes);
    segment->for_each_piece(part, [&](std::uint64_t at, RecordView bytes, NewSegment::Piece) {
      if (bytes.size() == part.bytes) return void(whole = bytes);
      std::memcpy(&buffer->bytes()[at], bytes.data(), bytes.size());
    });
    claim->write(part.offset, whole);
  }
};

/// The indexes, and the data too if that is asked for, on all threads.
void write_from_host(std::span<const NewSegment> segments,
                     std::span<const std::shared_ptr<DraftArray>> indexes, bool with_data) {
  std::deque<DraftArray::Claim> claims;
  std::vector<Share> shares;
  const auto add = [&](const std::shared_ptr<DraftArray>& array, Share share) {
    const std::uint64_t bytes = array->record().bytes;
    share.claim = &claims.emplace_back(array, Extent{0, bytes});
    for (std::uint64_t at = 0; at < bytes; at += kGatheredBytes) {
      share.part = {at, std::min(kGatheredBytes, bytes - at)};
      shares.push_back(share);
    }
  };
  for (std::size_t i = 0; i < segments.size(); ++i) {
    add(indexes[i], {.segment = &segments[i], .is_index = true});
    if (with_data) add(segments[i].data, {.segment = &segments[i]});
  }
  // Waking the threads takes longer than a short one.
  parallel_for(shares.size(), shares.size() <= 2 ? 2 : 1, [&](auto begin, auto end) {
    for (const Share& share : std::span(shares).subspan(begin, end - begin)) share.write();
  });
}

}  // namespace

ArrayRecords write_new_segments(const LogVersion& log, std::uint64_t first,
                                std::span<const NewRecord> records, std::uint64_t longest,
                                const FillSegments& fill) {
  std::vector<Segment> layouts;
  std::vector<NewSegment> segments;
  std::vector<std::shared_ptr<DraftArray>> indexes;
  while (!records.empty()) {
    NewSegment& segment = segments.emplace_back();
    segment.places.reserve(std::min(records.size(), longest / sizeof(RecordPlace)));
    Segment& layout = layouts.emplace_back(first_segment_of(records, longest, &segment.places));
    layout.first = first;
    segment.records = records.first(layout.count);
    indexes.push_back(draft_member(log, layout.index_member(), Dtype::uint64, {layout.count, 2}));
    segment.data = draft_member(log, layout.data_member(), Dtype::uint8, {layout.data_bytes});
    records = records.subspan(layout.count);
    first += layout.count;
  }
  write_from_host(segments, indexes, !fill);
  if (fill) fill(segments);
  ArrayRecords members;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    members.emplace(layouts[i].index_member(), indexes[i]->seal());
    members.emplace(layouts[i].data_member(), segments[i].data->seal());
  }
  return members;
}

std::uint64_t stored_bytes_of(const Store& store, std::span<const NewRecord> records,
                              std::uint64_t longest) {
  std::uint64_t bytes = 0;
  while (!records.empty()) {
    const Segment segment = first_segment_of(records, longest);
    bytes += stored_segment_bytes(store, segment);
    records = records.subspan(segment.count);
  }
  return bytes;
}

}  // namespace pmgpu::detail
