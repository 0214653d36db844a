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
class ValueFinder {
 public:
  explicit ValueFinder(const FoundValues& found) : found_(found) {}

  /// Where it lies. With `reads` it also fills the target.
  Extent locate(const FoundValue& value, bool reads) {
    const std::uint64_t head_bytes = RecordHead::bytes_for(value.key);
    if (!value.in_slab.empty()) {
      if (value.in_slab.size() != value.entry.bytes) fail_wrong_record(found_.name);
      require_key(found_.name, value.in_slab, value);
      if (reads)
        std::ranges::copy(std::span(value.in_slab).subspan(head_bytes), value.target.begin());
      return {head_bytes, value.target.size()};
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
    return {place.start + head_bytes, value.target.size()};
  }

 private:
  const FoundValues& found_;
  const Segment* segment_ = nullptr;
  std::optional<SegmentReader> reader_;
};

std::vector<Extent> locate_values(const FoundValues& found, bool reads) {
  std::vector<Extent> places(found.values.size());
  const auto locate_some = [&](std::uint64_t begin, std::uint64_t end) {
    ValueFinder finder(found);
    for (std::uint64_t i = begin; i < end; ++i) {
      try {
        places[i] = finder.locate(found.values[i], reads);
      } catch (const Error& error) {
        fail(error.code(), "the value of {}: {}", quote(found.values[i].key), error.what());
      }
    }
  };
  // A few long ones are each read on all threads.
  const std::uint64_t share = ceil_div(places.size(), std::uint64_t{8} * thread_count());
  places.size() < thread_count() ? locate_some(0, places.size())
                                 : parallel_for(places.size(), share, locate_some);
  return places;
}

}  // namespace

void FoundValues::read() const { locate_values(*this, true); }
std::vector<Extent> FoundValues::places() const { return locate_values(*this, false); }

void fail_wrong_record(const std::string& name) {
  fail(Errc::damaged, "{} is malformed: its index leads to another record", quote(name));
}

}  // namespace pmgpu::detail
