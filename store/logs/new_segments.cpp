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

/// The one that the records begin with: up to `longest` bytes, or one record. It has no data yet.
NewSegment first_segment_of(std::span<const NewRecord> records, std::uint64_t longest,
                            const RecordSource& source) {
  constexpr std::size_t kRun = NewSegment::kRecordsToAMark;
  constexpr std::size_t kRunsAtOnce = 2048;
  NewSegment segment{.ring = source.ring, .alignment = source.alignment};
  std::size_t count = 0;
  const auto take = [&](std::size_t more, std::uint64_t bytes) {
    const bool fits =
        segment.data_bytes + bytes + ((count + more) * sizeof(RecordPlace)) <= longest;
    if (!fits && count + more > 1) return false;
    if (count % kRun == 0) segment.marks.push_back(segment.data_bytes);
    count += more;
    segment.data_bytes += bytes;
    return true;
  };
  // One thread would take as long to measure short records as all take to write them.
  std::vector<std::uint64_t> runs(
      std::min({records.size() / kRun, longest / sizeof(RecordPlace) / kRun, kRunsAtOnce}));
  parallel_for(runs.size(), 32, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t run = begin; run < end; ++run) {
      for (const NewRecord& record : records.subspan(run * kRun, kRun))
        runs[run] += segment.padded(record.size());
    }
  });
  for (const std::uint64_t bytes : runs) {
    if (!take(kRun, bytes)) break;
  }
  while (count < records.size() && take(1, segment.padded(records[count].size()))) {
  }
  segment.records = records.first(count);
  return segment;
}

RecordView gather_index(const NewSegment& segment, Extent part, std::span<std::byte> buffer) {
  static_assert(kGatheredBytes % (NewSegment::kRecordsToAMark * sizeof(RecordPlace)) == 0);
  const std::size_t first = part.offset / sizeof(RecordPlace);
  RecordPlace place{segment.marks[first / NewSegment::kRecordsToAMark]};
  for (std::size_t i = 0; i < part.bytes / sizeof place; ++i) {
    place = {place.start + segment.padded(place.bytes), segment.records[first + i].size()};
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

RecordView data_in_ring(const NewSegment& segment, Extent part, std::span<std::byte> buffer) {
  const std::uint64_t start = segment.records.front().head.data() - segment.ring.data();
  const RecordView rest = segment.ring.subspan((start + part.offset) % segment.ring.size());
  if (rest.size() >= part.bytes) return rest.first(part.bytes);
  std::ranges::copy(segment.ring.first(part.bytes - rest.size()),
                    std::ranges::copy(rest, buffer.begin()).out);
  return buffer.first(part.bytes);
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

/// The indexes, and the data too unless the source fills that, on all threads.
void write_from_host(std::span<const NewSegment> segments,
                     std::span<const std::shared_ptr<DraftArray>> indexes,
                     const RecordSource& source) {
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
    if (source.fill) continue;
    add(segments[i].data, {&segments[i], source.ring.empty() ? gather_data : data_in_ring});
  }
  // Waking the threads takes longer than a short one.
  parallel_for(shares.size(), shares.size() <= 2 ? 2 : 1, [&](auto begin, auto end) {
    for (const Share& share : std::span(shares).subspan(begin, end - begin)) share.write();
  });
}

}  // namespace

std::vector<WrittenSegment> write_new_segments(const LogVersion& log,
                                               std::span<const NewRecord> records,
                                               const RecordSource& source) {
  const std::uint64_t longest = LogLayout(log.name, log.object).longest_segment;
  std::vector<NewSegment> segments;
  std::vector<std::shared_ptr<DraftArray>> indexes;
  while (!records.empty()) {
    NewSegment& segment = segments.emplace_back(first_segment_of(records, longest, source));
    indexes.push_back(draft_member(log, "new.index", Dtype::uint64, {segment.records.size(), 2}));
    segment.data = draft_member(log, "new.data", Dtype::uint8, {segment.data_bytes});
    records = records.subspan(segment.records.size());
  }
  write_from_host(segments, indexes, source);
  if (source.fill) source.fill(segments);
  std::vector<WrittenSegment> written(segments.size());
  for (std::size_t i = 0; i < segments.size(); ++i)
    written[i] = {indexes[i]->seal(), segments[i].data->seal()};
  return written;
}

std::uint64_t stored_bytes_of(const Store& store, std::span<const NewRecord> records,
                              std::uint64_t longest) {
  std::uint64_t bytes = 0;
  while (!records.empty()) {
    const NewSegment segment = first_segment_of(records, longest, {});
    bytes += stored_segment_bytes(store, {0, segment.records.size(), segment.data_bytes});
    records = records.subspan(segment.records.size());
  }
  return bytes;
}

}  // namespace pmgpu::detail
