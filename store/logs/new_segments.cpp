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
                         std::vector<std::uint64_t>* marks = nullptr) {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  for (const NewRecord& record : records) {
    if (count > 0 && bytes + (count * sizeof(RecordPlace)) + room_for(record.size()) > longest)
      break;
    if (marks != nullptr && count % NewSegment::kRecordsToAMark == 0) marks->push_back(bytes);
    ++count;
    bytes += padded_record(record.size());
  }
  return {.count = count, .data_bytes = bytes};
}

RecordView gather_index(const NewSegment& segment, Extent part, std::span<std::byte> buffer) {
  static_assert(kGatheredBytes % (NewSegment::kRecordsToAMark * sizeof(RecordPlace)) == 0);
  const std::size_t first = part.offset / sizeof(RecordPlace);
  RecordPlace place{segment.marks[first / NewSegment::kRecordsToAMark]};
  for (std::size_t i = 0; i < part.bytes / sizeof place; ++i) {
    place = {place.start + padded_record(place.bytes), segment.records[first + i].size()};
    std::memcpy(&buffer[i * sizeof place], &place, sizeof place);
  }
  return buffer.first(part.bytes);
}

RecordView gather_data(const NewSegment& segment, Extent part, std::span<std::byte> buffer) {
  RecordView whole = buffer.first(part.bytes);
  segment.for_each_piece(part, [&](std::uint64_t at, RecordView bytes, NewSegment::Piece) {
    if (bytes.size() == part.bytes) return void(whole = bytes);
    std::memcpy(&buffer[at], bytes.data(), bytes.size());
  });
  return whole;
}

/// Part of one array, for one thread.
struct Share {
  const NewSegment* segment = nullptr;
  decltype(&gather_data) gather = nullptr;
  const DraftArray::Claim* claim = nullptr;
  Extent part;

  void write() const {
    // Not the thread's scratch memory, which the parity needs meanwhile.
    thread_local const auto kBuffer = Mapping::anonymous(kGatheredBytes);
    claim->write(part.offset, gather(*segment, part, kBuffer->bytes()));
  }
  /// Threads that share a stripe wait for its parity, so they take several stripes in turns.
  [[nodiscard]] auto turn() const {
    return std::pair(part.offset / (16 * ParityLayout::kStripeBytes),
                     part.offset % ParityLayout::kStripeBytes / kGatheredBytes);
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
    const auto first = std::ssize(shares);
    for (std::uint64_t at = 0; at < bytes; at += kGatheredBytes) {
      share.part = {at, std::min(kGatheredBytes, bytes - at)};
      shares.push_back(share);
    }
    std::ranges::stable_sort(shares.begin() + first, shares.end(), {}, &Share::turn);
  };
  for (std::size_t i = 0; i < segments.size(); ++i) {
    add(indexes[i], {&segments[i], gather_index});
    if (with_data) add(segments[i].data, {&segments[i], gather_data});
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
    Segment& layout = layouts.emplace_back(first_segment_of(records, longest, &segment.marks));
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
