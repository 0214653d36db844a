#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/logs/segments.hpp"

namespace pmgpu::detail {

std::vector<RecordPlace> SegmentReader::places(std::uint64_t first, std::uint64_t count) const {
  std::vector<RecordPlace> found(std::min({count, segment_.end() - first, kPlacesAtOnce}));
  index_.read((first - segment_.first) * sizeof(RecordPlace),
              std::as_writable_bytes(std::span(found)), Verify::yes);
  std::uint64_t used = 0;
  for (const RecordPlace place : found) {
    if (place.is_lost()) continue;
    if (place.start < used || place.start > segment_.data_bytes ||
        place.bytes > segment_.data_bytes - place.start) {
      fail(Errc::damaged, "{} is malformed: a record is out of place", quote(index_.name()));
    }
    used = place.start + place.bytes;
  }
  return found;
}

RecordPlace SegmentReader::place_of(std::uint64_t number) const {
  const RecordPlace place = places(number, 1).front();
  if (place.is_lost()) fail_lost_record(name_, number);
  return place;
}

RecordBuffer SegmentReader::read_all_of(std::uint64_t first, std::uint64_t count) const {
  RecordBuffer records{places(first, count)};
  records.index.resize(records_to_read(records.index));
  if (records.index.empty()) return records;
  const std::uint64_t start = records.index.front().start;
  for (RecordPlace& place : records.index) place.start -= start;
  records.data.resize(records.index.back().start + records.index.back().bytes);
  read(start, records.data);
  return records;
}

RecordBuffer SegmentReader::read_records(std::uint64_t first, std::uint64_t count) const {
  // Fewer records may stop short of the damage.
  for (count = std::min({count, segment_.end() - first, kPlacesAtOnce});; count /= 2) {
    try {
      RecordBuffer records = read_all_of(first, count);
      if (!records.index.empty()) return records;
      break;
    } catch (const Error& error) {
      if (!is_damage(error.code())) throw;
      if (count == 1) fail(error.code(), "record {} of {}: {}", first, quote(name_), error.what());
    }
  }
  fail_lost_record(name_, first);
}

void SegmentReader::for_each(std::span<const std::uint64_t> numbers, std::uint64_t most_bytes,
                             const Use& use) const {
  constexpr std::uint64_t kWidestGap = 2 * kBlockBytes;
  std::vector<RecordPlace> known;
  std::uint64_t known_from = 0;
  std::vector<std::byte> bytes;
  std::size_t most_at_once = numbers.size();
  while (!numbers.empty()) {
    if (numbers.front() >= known_from + known.size()) {
      known_from = numbers.front();
      known = places(known_from, numbers.back() + 1 - known_from);
    }
    const auto wanted_of = [&](std::uint64_t number) {
      const RecordPlace place = known[number - known_from];
      if (place.is_lost()) fail_lost_record(name_, number);
      return Extent{place.start, std::min(place.bytes, most_bytes)};
    };
    // Those that lie close together share a read.
    Extent run = wanted_of(numbers.front());
    std::size_t count = 1;
    for (; count < std::min(most_at_once, numbers.size()) &&
           numbers[count] < known_from + known.size();
         ++count) {
      const Extent next = wanted_of(numbers[count]);
      if (next.offset > run.end() + kWidestGap || next.end() - run.offset > 4_MiB) break;
      run.bytes = next.end() - run.offset;
    }
    bytes.resize(run.bytes);
    try {
      read(run.offset, bytes);
    } catch (const Error& error) {
      // The damage may lie between them.
      if (!is_damage(error.code()) || count == 1) throw;
      most_at_once = 1;
      continue;
    }
    for (const std::uint64_t number : numbers.first(count)) {
      const Extent part = wanted_of(number);
      use(number, std::span(bytes).subspan(part.offset - run.offset, part.bytes),
          known[number - known_from].bytes);
    }
    numbers = numbers.subspan(count);
  }
}

}  // namespace pmgpu::detail
