#include "store/logs/segments.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/commit/draft_array.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kSegmentPieceBytes = 4_MiB;
constexpr std::uint64_t kPlacesAtOnce = 64_KiB;

StoredArray member_of(const LogVersion& log, const std::string& member) {
  return {log.store, member_label(log.name, member), log.object.arrays.at(member)};
}

std::vector<RecordPlace> read_places(const StoredArray& index, const Segment& segment,
                                     std::uint64_t first, std::uint64_t count) {
  std::vector<RecordPlace> places(std::min({count, segment.end() - first, kPlacesAtOnce}));
  index.read((first - segment.first) * sizeof(RecordPlace),
             std::as_writable_bytes(std::span(places)), Verify::yes);
  Extent rest{0, segment.data_bytes};
  for (const RecordPlace place : places) {
    if (place.is_lost()) continue;
    if (place.start < rest.offset || place.start > rest.end() ||
        place.bytes > rest.end() - place.start) {
      fail(Errc::damaged, "{} is malformed: a record is out of place", quote(index.name()));
    }
    rest = {place.start + place.bytes, rest.end() - place.start - place.bytes};
  }
  return places;
}

/// Empty if the first is lost.
RecordBuffer read_records(const LogVersion& log, const Segment& segment, std::uint64_t first,
                          std::uint64_t count) {
  RecordBuffer records{read_places(member_of(log, segment.index_member()), segment, first, count)};
  records.index.resize(records_to_read(records.index));
  if (records.index.empty()) return records;
  const std::uint64_t start = records.index.front().start;
  for (RecordPlace& place : records.index) place.start -= start;
  records.data.resize(records.index.back().start + records.index.back().bytes);
  member_of(log, segment.data_member()).read(start, records.data, Verify::yes);
  return records;
}

/// Fills a new array from its start, in few writes.
class ArrayFiller {
 public:
  ArrayFiller(const LogVersion& log, const std::string& member, ArrayRecord description)
      : draft_(log.store, member_label(log.name, member), with_parity(log, std::move(description)),
               DraftArray::IfSmall::takes_blocks, log.object.devices.named) {}

  [[nodiscard]] std::uint64_t size() const { return written_ + waiting_.size(); }
  void add(std::span<const std::byte> bytes) {
    if (waiting_.size() + bytes.size() > kSegmentPieceBytes) flush();
    if (bytes.size() >= kSegmentPieceBytes) return write(bytes);
    waiting_.insert(waiting_.end(), bytes.begin(), bytes.end());
  }
  ArrayRecord seal() {
    flush();
    return draft_.seal();
  }

 private:
  static ArrayRecord with_parity(const LogVersion& log, ArrayRecord description) {
    description.has_parity = log.store->gives_parity();
    return description;
  }
  void write(std::span<const std::byte> bytes) {
    draft_.write(written_, bytes);
    written_ += bytes.size();
  }
  void flush() {
    if (!waiting_.empty()) write(waiting_);
    waiting_.clear();
  }

  DraftArray draft_;
  std::uint64_t written_ = 0;
  std::vector<std::byte> waiting_;
};

/// It borrows the log.
class SegmentWriter {
 public:
  SegmentWriter(const LogVersion& log, const Segment& segment)
      : log_(log),
        segment_(segment),
        index_(log, segment.index_member(),
               {.dtype = Dtype::uint64,
                .shape = {segment.count, 2},
                .attributes = attributes_of(segment),
                .bytes = segment.count * sizeof(RecordPlace)}),
        data_(log, segment.data_member(),
              {.dtype = Dtype::uint8, .shape = {segment.data_bytes}, .bytes = segment.data_bytes}) {
  }

  void add(const Segment& older) {
    const StoredArray index = member_of(log_, older.index_member());
    for (std::uint64_t first = older.first; first < older.end(); first += kPlacesAtOnce)
      add_places(read_places(index, older, first, kPlacesAtOnce));
    const StoredArray data = member_of(log_, older.data_member());
    std::vector<std::byte> piece;
    for (std::uint64_t at = 0; at < older.data_bytes; at += piece.size()) {
      piece.resize(std::min(kSegmentPieceBytes, older.data_bytes - at));
      data.read(at, piece, Verify::yes);
      data_.add(piece);
    }
  }
  void add(const RecordBuffer& records) {
    add_places(records.index);
    data_.add(records.data);
  }
  void add(RecordView record) {
    constexpr std::array<std::byte, kRecordAlignment> kPadding{};
    add_places(std::array{RecordPlace{0, record.size()}});
    data_.add(record);
    data_.add(std::span(kPadding).first(padded_record(record.size()) - record.size()));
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

std::uint64_t bytes_of(const Segment& segment) {
  return segment.data_bytes + (segment.count * sizeof(RecordPlace));
}

}  // namespace

RecordBuffer read_segment(const LogVersion& log, const Segment& segment, std::uint64_t first,
                          std::uint64_t count) {
  // Fewer records may stop short of the damage.
  for (count = std::min({count, segment.end() - first, kPlacesAtOnce});; count /= 2) {
    try {
      RecordBuffer records = read_records(log, segment, first, count);
      if (!records.index.empty()) return records;
      break;
    } catch (const Error& error) {
      if (!is_damage(error.code())) throw;
      if (count == 1)
        fail(error.code(), "record {} of log {}: {}", first, quote(log.name), error.what());
    }
  }
  fail_lost_record(log.name, first);
}

Segment SegmentParts::whole() const {
  Segment segment{first};
  for (const Segment& older : merged) {
    segment.count += older.count;
    segment.data_bytes += older.data_bytes;
    segment.sound_from = std::max(segment.sound_from, older.sound_from);
  }
  for (const RecordPlace place : of_slab.index) {
    ++segment.count;
    if (place.is_lost()) segment.sound_from = segment.end();
  }
  segment.count += appended.size();
  segment.data_bytes += of_slab.data.size();
  for (const RecordView record : appended) segment.data_bytes += padded_record(record.size());
  return segment;
}

ArrayRecords write_segment(const LogVersion& log, const SegmentParts& parts) {
  SegmentWriter writer(log, parts.whole());
  for (const Segment& older : parts.merged) writer.add(older);
  writer.add(parts.of_slab);
  for (const RecordView record : parts.appended) writer.add(record);
  return writer.seal();
}

// A merge makes each part eight times as long, so a record is copied few times. The longest segment
// grows with the log, since every commit to that lists them all.
std::span<const Segment> segments_to_merge(const LogLayout& layout, const Segment& fresh) {
  constexpr std::uint64_t kGrowth = 8;
  constexpr std::uint64_t kAlwaysMerged = 64_KiB;
  std::uint64_t whole_log = 0;
  for (const Segment& segment : layout.segments) whole_log += bytes_of(segment);
  const std::uint64_t longest = std::max<std::uint64_t>(64_MiB, whole_log / 64);

  std::uint64_t total = bytes_of(fresh);
  std::uint64_t largest = total;
  std::size_t merged = 0;
  for (std::size_t count = 1; count <= layout.segments.size(); ++count) {
    const Segment& older = layout.segments[layout.segments.size() - count];
    total += bytes_of(older);
    largest = std::max(largest, bytes_of(older));
    // One that is partly cut off will soon go.
    if (total > longest || older.first < layout.first) break;
    if (total <= kAlwaysMerged || total >= kGrowth * largest) merged = count;
  }
  return std::span(layout.segments).last(merged);
}

}  // namespace pmgpu::detail
