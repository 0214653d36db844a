#include "store/keyed/found_values.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "store/keyed/keyed_layout.hpp"
#include "store/logs/segments.hpp"

namespace pmgpu::detail {
namespace {

void require_key(const std::string& name, RecordView start, const FoundValue& value) {
  if (RecordHead::decode(name, start).key != value.key) fail_wrong_record(name);
}

/// It keeps the reader of the last segment.
class ValueReader {
 public:
  explicit ValueReader(const FoundValues& found) : found_(found) {}

  /// Checks its key, and with `reads` fills its target.
  void visit(const FoundValue& value, bool reads) {
    const std::uint64_t head_bytes = RecordHead::bytes_for(value.key);
    if (!value.in_slab.empty()) {
      require_key(found_.name, value.in_slab, value);
      if (reads)
        std::ranges::copy(std::span(value.in_slab).subspan(head_bytes), value.target.begin());
      return;
    }
    const Segment* const segment = &found_.segment_of(value);
    if (std::exchange(segment_, segment) != segment || !reader_)
      reader_.emplace(found_.log(), *segment);
    const RecordPlace place = reader_->place_of(value.entry.number);
    if (place.bytes != value.entry.bytes) fail_wrong_record(found_.name);
    // A short one takes one read.
    std::vector<std::byte> start(reads && place.bytes <= 2 * kBlockBytes ? place.bytes
                                                                         : head_bytes);
    reader_->read(place.start, start);
    require_key(found_.name, start, value);
    if (reads) {
      std::ranges::copy(std::span(start).subspan(head_bytes), value.target.begin());
      reader_->read(place.start + start.size(), value.target.subspan(start.size() - head_bytes));
    }
  }

 private:
  const FoundValues& found_;
  const Segment* segment_ = nullptr;
  std::optional<SegmentReader> reader_;
};

void read_values(const FoundValues& found, bool reads) {
  const std::size_t count = found.values.size();
  const auto read_some = [&](std::uint64_t begin, std::uint64_t end) {
    ValueReader reader(found);
    for (std::uint64_t i = begin; i < end; ++i) {
      try {
        reader.visit(found.values[i], reads);
      } catch (const Error& error) {
        fail(error.code(), "the value of {}: {}", quote(found.values[i].key), error.what());
      }
    }
  };
  // A few long ones are each read on all threads.
  const std::uint64_t share = ceil_div(count, std::uint64_t{8} * thread_count());
  count < thread_count() ? read_some(0, count) : parallel_for(count, share, read_some);
}

}  // namespace

void FoundValues::read() const { read_values(*this, true); }
void FoundValues::require_their_keys() const { read_values(*this, false); }

std::vector<std::uint64_t> FoundValues::starts() const {
  std::vector<std::uint64_t> all;
  std::vector<RecordPlace> known;
  std::uint64_t known_from = 0;
  for (const FoundValue& value : values) {
    const std::uint64_t number = value.entry.number;
    all.push_back(RecordHead::bytes_for(value.key));
    if (!value.in_slab.empty()) continue;
    if (number >= known_from + known.size()) {
      known_from = number;
      known =
          SegmentReader(log(), segment_of(value)).places(number, kBlockBytes / sizeof(RecordPlace));
    }
    const RecordPlace place = known[number - known_from];
    if (place.is_lost()) fail_lost_record(name, number);
    if (place.bytes != value.entry.bytes) fail_wrong_record(name);
    all.back() += place.start;
  }
  return all;
}

void fail_wrong_record(const std::string& name) {
  fail(Errc::damaged, "{} is malformed: its index leads to another record", quote(name));
}

}  // namespace pmgpu::detail
