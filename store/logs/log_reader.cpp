#include "store/logs/log_reader.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/logs/segments.hpp"

namespace pmgpu::detail {

std::uint64_t LogReader::end() {
  const LogView view = viewer_.look();
  const std::scoped_lock guard(mutex_);
  slab_.catch_up({store_, name_, *view.object});
  return view.layout->end_with(slab_.records().index.size());
}

RecordBuffer LogReader::read(std::uint64_t first, std::uint64_t count) {
  const LogView view = viewer_.look();
  const LogLayout& layout = *view.layout;
  const LogVersion log{store_, name_, *view.object};
  if (first < layout.first) {
    fail(Errc::not_found, "record {} of log {} has been cut off; its first is {}", first,
         quote(name_), layout.first);
  }
  if (count == 0) return {};
  if (first < layout.settled_end)
    return SegmentReader(log, layout.segment_of(name_, first)).read_records(first, count);

  const std::scoped_lock guard(mutex_);
  slab_.catch_up(log);
  const RecordBuffer& newest = slab_.records();
  const std::uint64_t end = layout.end_with(newest.index.size());
  if (first > end)
    fail(Errc::invalid_argument, "log {} ends at {}, before record {}", quote(name_), end, first);
  if (first == end) return {};
  const std::uint64_t skipped = first - layout.settled_end;
  count = records_to_read(std::span(newest.index).subspan(skipped, std::min(count, end - first)));
  if (count == 0) fail_lost_record(name_, first);
  RecordBuffer records;
  for (std::uint64_t i = 0; i < count; ++i) records.add({newest.at(skipped + i)});
  return records;
}

}  // namespace pmgpu::detail
