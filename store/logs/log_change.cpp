#include "store/logs/log_change.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/interruption.hpp"
#include "store/devices/copies.hpp"
#include "store/format/formatting.hpp"
#include "store/logs/slab_reader.hpp"

namespace pmgpu::detail {

LogChange::LogChange(const Writer& writer, std::string name)
    : writer_(writer),
      name_(std::move(name)),
      log_(std::make_shared<ObjectRecord>(*writer.store()->catalog()->object(name_))) {}

RecordBuffer LogChange::take_slab(const LogLayout& layout, IfStuck if_stuck) {
  const ArrayRecord* const slab = log_->slab();
  if (slab == nullptr) return {};
  Store& store = *writer_.store();
  settled_ = store.open_slabs().find(slab->id);
  if (settled_) appends_ = std::unique_lock(settled_->writing);
  store.require_writable();  // the last append may have failed
  SlabReader reader;
  reader.catch_up(version());
  const std::uint64_t doubted = reader.doubts_up_to();
  if (doubted > 0 && layout.settled_end + doubted > layout.first &&
      if_stuck == IfStuck::leave_pending) {
    fail(Errc::io,
         "some of the last records of {} cannot be read; bring its devices back, or give them up "
         "with `pmgpu check --repair`",
         quote(name_));
  }
  // Damage may have taken its end without a trace.
  if (!settled_) count_rewind(name_, *log_);
  log_->arrays.erase(std::string(kSlabMember));
  return reader.records();
}

void LogChange::settle(IfStuck if_stuck) {
  const LogLayout layout(name_, *log_);
  const RecordBuffer of_slab = take_slab(layout, if_stuck);
  end_ = layout.end_with(of_slab.index.size());
  if (!of_slab.index.empty() && end_ > layout.first) {
    log_->arrays.merge(
        write_segment(version(), {.first = layout.settled_end, .of_slab = &of_slab}));
    has_new_segments_ = true;
  }
  set_settled_end(*log_, end_);
}

std::uint64_t LogChange::append(std::span<const NewRecord> records, const RecordSource& source) {
  settle();
  return add(write_new_segments(version(), records, source));
}

std::uint64_t LogChange::append(std::vector<WrittenSegment> segments) {
  settle();
  return add(std::move(segments));
}

std::uint64_t LogChange::add(std::vector<WrittenSegment> segments) {
  const std::uint64_t first = end_;
  for (auto& [index, data] : segments) {
    const Segment segment{end_, index.shape[0]};
    log_->arrays.emplace(segment.index_member(), std::move(index));
    log_->arrays.emplace(segment.data_member(), std::move(data));
    end_ = segment.end();
    has_new_segments_ = true;
  }
  set_settled_end(*log_, end_);
  return first;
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
  // On a disk each frame has blocks of its own, since a torn write could take an earlier one.
  slab.slab = {draw_id(), kSlotBytes};
  for (const unsigned device : slab.devices()) {
    if (store.devices().own(device).is_on_disk()) slab.slab.unit = kBlockBytes;
  }
  log_->arrays.emplace(kSlabMember, std::move(slab));
  opened_ = std::make_shared<OpenSlab>(LogLayout(name_, *log_).settled_end, store.trust().now());
}

void LogChange::commit() {
  publish();
  if (has_new_segments_) merge_segments();
}

void LogChange::publish() {
  // Before a reader of this handle can see the slab, or it would not know where to stop.
  OpenSlabs& slabs = writer_.store()->open_slabs();
  const std::uint64_t slab_id = opened_ ? log_->slab()->id : 0;
  if (opened_) slabs.add(slab_id, opened_);
  try {
    writer_.commit({.objects = {{name_, std::move(log_)}}});
  } catch (...) {
    slabs.remove(slab_id);
    throw;
  }
  if (settled_) settled_->is_settled = true;
  appends_ = {};
}

// In a commit of its own, so that new records get in although there is no room for the old twice,
// or those cannot be read.
void LogChange::merge_segments() const {
  const Interruptible paused(nullptr);
  const LogLayout layout(name_, *writer_.store()->catalog()->object(name_));
  for (std::size_t most = layout.segments.size();;) {
    const std::span<const Segment> parts = segments_to_merge(layout, most);
    if (parts.size() < 2) return;
    try {
      LogChange merging(writer_, name_);
      ArrayRecords merged = write_segment(merging.version(), {parts.front().first, parts});
      for (const Segment& segment : parts) merging.remove(segment);
      merging.log_->arrays.merge(merged);
      return merging.publish();
    } catch (const Error&) {
      writer_.store()->require_sound();
      most = parts.size() / 2;
    }
  }
}

void settle_log(const Writer& writer, const std::string& name, IfStuck if_stuck) {
  if (writer.store()->catalog()->object(name)->slab() == nullptr) return;
  LogChange change(writer, name);
  change.settle(if_stuck);
  change.commit();
}

std::vector<Error> settle_logs(const Writer& writer, IfStuck if_stuck) {
  // Not the catalog, which would keep the slabs' space.
  const auto slabs = writer.store()->catalog()->slabs();
  std::vector<Error> refusals;
  for (const auto& [id, name] : slabs) {
    try {
      settle_log(writer, name, if_stuck);
    } catch (const Error& error) {
      writer.store()->require_sound();
      refusals.emplace_back(error.code(),
                            fmt::format("{} cannot be settled: {}", quote(name), error.what()));
    }
  }
  return refusals;
}

}  // namespace pmgpu::detail
