#include "store/logs/log_reader.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/interruption.hpp"
#include "store/logs/segments.hpp"

namespace pmgpu::detail {

std::shared_ptr<const Catalog> catalog_for_logs(Store& store) {
  store.require_own_process();
  return store.snapshot() || store.mode() == Mode::write ? store.catalog()
                                                         : store.revisions().newest_catalog();
}

LogReader::View LogReader::look() {
  View view;
  // A pin is in time if the log is still the same afterwards, whatever else has been committed.
  for (auto catalog = catalog_for_logs(*store_);; poll_interruption()) {
    const auto object = key_.find_in(*catalog);
    if (std::exchange(view.object, object) == object) break;
    if (store_->mode() == Mode::write || catalog->generation == store_->catalog()->generation)
      break;
    view.pin = store_->view_locks()->raise(pin_lock(catalog->generation));
    catalog = catalog_for_logs(*store_);
  }
  const std::scoped_lock guard(mutex_);
  if (laid_out_.lock() != view.object) {
    layout_ = std::make_shared<const LogLayout>(key_.name, *view.object);
    laid_out_ = view.object;
  }
  view.layout = layout_;
  return view;
}

const RecordBuffer& LogReader::slab_records(const View& view) {
  const ArrayRecord* const slab = view.object->slab();
  slab != nullptr ? slab_.catch_up(*store_, key_.name, *slab) : void(slab_ = {});
  return slab_.records();
}

std::uint64_t LogReader::end() {
  const View view = look();
  const std::scoped_lock guard(mutex_);
  return std::max(view.layout->first, view.layout->settled_end + slab_records(view).index.size());
}

RecordBuffer LogReader::read(std::uint64_t first, std::uint64_t count) {
  const View view = look();
  const LogLayout& layout = *view.layout;
  if (first < layout.first) {
    fail(Errc::not_found, "record {} of log {} has been cut off; its first is {}", first,
         quote(key_.name), layout.first);
  }
  if (count == 0) return {};
  if (first < layout.settled_end) {
    const auto segment = std::ranges::upper_bound(layout.segments, first, {}, &Segment::end);
    return read_segment({store_, key_.name, *view.object}, *segment, first, count);
  }
  const std::scoped_lock guard(mutex_);
  const RecordBuffer& newest = slab_records(view);
  const std::uint64_t end = std::max(layout.first, layout.settled_end + newest.index.size());
  if (first > end) {
    fail(Errc::invalid_argument, "log {} ends at {}, before record {}", quote(key_.name), end,
         first);
  }
  if (first == end) return {};
  const std::uint64_t skipped = first - layout.settled_end;
  count = records_to_read(std::span(newest.index).subspan(skipped, std::min(count, end - first)));
  if (count == 0) fail_lost_record(key_.name, first);
  RecordBuffer records;
  for (std::uint64_t i = 0; i < count; ++i) records.add(newest.at(skipped + i));
  return records;
}

}  // namespace pmgpu::detail
