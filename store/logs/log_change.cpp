#include "store/logs/log_change.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/devices/copies.hpp"
#include "store/format/formatting.hpp"
#include "store/logs/segments.hpp"
#include "store/logs/slab_reader.hpp"

namespace pmgpu::detail {

LogChange::LogChange(const Writer& writer, std::string name)
    : writer_(writer),
      name_(std::move(name)),
      log_(std::make_shared<ObjectRecord>(*writer.store()->catalog()->object(name_))) {}

RecordBuffer LogChange::take_slab(IfStuck if_stuck) {
  const ArrayRecord* const slab = log_->slab();
  if (slab == nullptr) return {};
  Store& store = *writer_.store();
  settled_ = store.open_slabs().find(slab->id);
  if (settled_) appends_ = std::unique_lock(settled_->writing);
  store.require_writable();  // the last append may have failed
  SlabReader reader;
  reader.catch_up(store, name_, *slab);
  if (reader.may_get_some_back() && if_stuck == IfStuck::leave_pending) {
    fail(Errc::io,
         "some of the last records of log {} cannot be read; bring its devices back, or give them "
         "up with `pmgpu check --repair`",
         quote(name_));
  }
  log_->arrays.erase(std::string(kSlabMember));
  return reader.records();
}

std::uint64_t LogChange::settle(std::span<const RecordView> appended, IfStuck if_stuck) {
  const LogLayout layout(name_, *log_);
  RecordBuffer of_slab = take_slab(if_stuck);
  const std::uint64_t end = std::max(layout.first, layout.settled_end + of_slab.index.size());
  if (end == layout.first) of_slab = {};
  if (!of_slab.index.empty() || !appended.empty()) add_segment(layout, of_slab, appended);
  set_settled_end(*log_, end + appended.size());
  return end;
}

void LogChange::add_segment(const LogLayout& layout, const RecordBuffer& of_slab,
                            std::span<const RecordView> appended) {
  const LogVersion log{writer_.store(), name_, *log_};
  const SegmentParts alone{
      of_slab.index.empty() ? std::max(layout.first, layout.settled_end) : layout.settled_end,
      {},
      of_slab,
      appended};
  if (const auto older = segments_to_merge(layout, alone.whole()); !older.empty()) {
    try {
      ArrayRecords merged = write_segment(log, {older.front().first, older, of_slab, appended});
      for (const Segment& segment : older) remove(segment);
      return log_->arrays.merge(merged);
    } catch (const Error&) {
      // New records get in although there is no room for the old twice, or those cannot be read.
      log.store->require_sound();
    }
  }
  log_->arrays.merge(write_segment(log, alone));
}

void LogChange::remove(const Segment& segment) {
  log_->arrays.erase(segment.index_member());
  log_->arrays.erase(segment.data_member());
}

void LogChange::open_slab(std::uint64_t bytes) {
  Store& store = *writer_.store();
  ArrayRecord slab{
      .id = writer_.new_array_id(), .dtype = Dtype::uint8, .shape = {bytes}, .bytes = bytes};
  slab.in_place.unsealed = slab.all_blocks();
  CopyMaker(writer_).lay_out(slab, {CopyWish::of(log_->devices, store.devices()).durable});
  // No frame is written to a block of a disk that has an earlier one, which a torn write could
  // take.
  slab.slab = {draw_id(), kSlotBytes};
  for (const unsigned device : slab.devices()) {
    if (store.devices().own(device).is_on_disk()) slab.slab.unit = kBlockBytes;
  }
  log_->arrays.emplace(kSlabMember, std::move(slab));
  opened_ = std::make_shared<OpenSlab>(LogLayout(name_, *log_).settled_end, store.trust().now());
}

void LogChange::cut_off(std::uint64_t first) {
  const LogLayout layout(name_, *log_);
  for (const Segment& segment : layout.segments) {
    if (segment.end() <= first) remove(segment);
  }
  set_first_record(*log_, first);
}

void LogChange::commit() {
  // Before a reader of this handle can see the slab, or it would not know where to stop.
  OpenSlabs& slabs = writer_.store()->open_slabs();
  if (opened_) slabs.add(log_->slab()->id, opened_);
  try {
    writer_.commit({.objects = {{name_, log_}}});
  } catch (...) {
    if (opened_) slabs.remove(log_->slab()->id);
    throw;
  }
  if (settled_) settled_->is_settled = true;
}

std::vector<Error> settle_logs(const Writer& writer, IfStuck if_stuck) {
  // The commits must free the slabs' space as they go.
  const auto slabs = writer.store()->catalog()->slabs();
  std::vector<Error> refusals;
  for (const auto& [id, name] : slabs) {
    try {
      LogChange change(writer, name);
      change.settle({}, if_stuck);
      change.commit();
    } catch (const Error& error) {
      writer.store()->require_sound();
      refusals.emplace_back(error.code(),
                            fmt::format("log {} cannot be settled: {}", quote(name), error.what()));
    }
  }
  return refusals;
}

}  // namespace pmgpu::detail
