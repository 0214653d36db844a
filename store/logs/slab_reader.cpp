#include "store/logs/slab_reader.hpp"

#include <cerrno>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {

/// Those that are present, up to an end. It borrows its arguments.
class SlabReader::Copies {
 public:
  Copies(const Store& store, const ArrayRecord& slab, std::uint64_t end)
      : store_(store),
        slab_(slab),
        present_(slab.devices() & store.devices().present()),
        end_(end) {}

  [[nodiscard]] std::uint64_t end() const { return end_; }
  [[nodiscard]] std::uint64_t unit() const { return slab_.slab.unit; }
  [[nodiscard]] bool has_missed_one() const { return has_failed_ || present_ != slab_.devices(); }
  /// Whether the last look for a frame could read no copy.
  [[nodiscard]] bool were_unreadable() const { return failed_last_ == present_; }
  /// Or has found the start of one.
  [[nodiscard]] bool had_a_header() const { return had_a_header_; }

  std::optional<Frame> frame_at(std::uint64_t offset) {
    failed_last_ = {};
    had_a_header_ = false;
    for (const unsigned device : present_) {
      Frame frame;
      if (!read(device, offset, std::as_writable_bytes(std::span(&frame.header, 1))) ||
          !begins_frame(slab_.slab, {offset, end_ - offset}, frame.header)) {
        continue;
      }
      had_a_header_ = true;
      frame.bytes.resize(frame.header.bytes);
      if (read(device, offset, frame.bytes))
        frame.records = decode_frame(frame.header, frame.bytes);
      if (!frame.records.empty()) return frame;
    }
    return std::nullopt;
  }

  void expect_read() const {
    for (const unsigned device : present_)
      medium(device).expect_read({slab_.data_offset_on(device), end_});
  }

  void make_durable(Extent part) const {
    for (const unsigned device : present_)
      detail::make_durable(store_, {slab_.data_offset_on(device) + part.offset, part.bytes});
  }

 private:
  [[nodiscard]] Medium& medium(unsigned device) const { return store_.devices().medium(device); }

  bool read(unsigned device, std::uint64_t offset, std::span<std::byte> out) {
    if (try_read(medium(device), slab_.data_offset_on(device) + offset, out)) return true;
    failed_last_ |= DeviceMask::of(device);
    has_failed_ = true;
    return false;
  }

  const Store& store_;
  const ArrayRecord& slab_;
  const DeviceMask present_;
  const std::uint64_t end_;
  DeviceMask failed_last_;
  bool has_failed_ = false;
  bool had_a_header_ = false;
};

void make_durable(const Store& store, Extent extent) {
  Medium& medium = store.devices().medium(device_of(extent.offset));
  medium.flush(extent);
  try {
    // A writer has synced on opening.
    if (store.mode() == Mode::read) medium.sync();
  } catch (const SystemError& error) {
    // A read-only file system may take no sync, and has no writer.
    if (error.number() != EROFS && error.number() != EINVAL) throw;
  }
}

void SlabReader::catch_up(const LogVersion& log) {
  const ArrayRecord* const slab = log.object.slab();
  // It keeps no verdict on what is lost, and nothing of a call that throws.
  if (slab == nullptr || id_ != slab->id || lost_up_to_ > 0) *this = {};
  if (slab == nullptr) return;
  Store& store = *log.store;
  if (!(slab->devices() & store.devices().present())) {
    throw Error(Errc::device_missing,
                store.devices().explain_need("the end of " + quote(log.name), slab->devices()));
  }
  const bool is_first_look = std::exchange(id_, 0) == 0;
  const auto open = store.open_slabs().find(slab->id);
  const SlabEnd known = open ? open->end.load() : SlabEnd();
  Copies copies(store, *slab, open ? known.bytes : slab->bytes);
  if (is_first_look) copies.expect_read();
  const std::uint64_t start = offset_;
  while (read_frame(copies) ||
         ((is_first_look || open || suspects_gap(copies)) && skip_damage(copies))) {
  }
  lose_up_to(known.records);
  const bool may_go_on = !open && is_first_look && !read_frame(copies) && offset_ < copies.end();
  // Nothing tells how many records an unreadable block had.
  if (may_go_on && copies.were_unreadable()) lose_up_to(records_.index.size() + 1);
  if (copies.has_missed_one())
    doubts_up_to_ = may_go_on && copies.had_a_header() ? records_.index.size() + 1 : lost_up_to_;
  if (!open && offset_ > start) copies.make_durable({start, offset_ - start});
  id_ = slab->id;
}

RecordBuffer SlabReader::records_as_of(std::uint64_t generation) const {
  const auto later = first_of_generation_.upper_bound(generation);
  if (later == first_of_generation_.end()) return records_;
  RecordBuffer earlier;
  for (std::uint64_t i = 0; i < later->second; ++i)
    records_.index[i].is_lost() ? earlier.index.push_back({}) : earlier.add({records_.at(i)});
  return earlier;
}

bool SlabReader::read_frame(Copies& copies) {
  const auto frame = offset_ < copies.end() ? copies.frame_at(offset_) : std::nullopt;
  if (!frame || frame->header.first != records_.index.size()) return false;
  first_of_generation_.try_emplace(frame->header.generation, frame->header.first);
  for (const RecordView record : frame->records) records_.add({record});
  offset_ += round_up(frame->header.bytes, copies.unit());
  return true;
}

// Looking past a gap takes long, so a follower does it only where a frame has begun, and seldom.
bool SlabReader::suspects_gap(const Copies& copies) {
  if (!copies.had_a_header() || (gap_ == offset_ && since_gap_.seconds() < 1)) return false;
  gap_ = offset_;
  since_gap_ = {};
  return true;
}

// A frame is written only once those before it are durable, so a crash leaves none behind a gap.
bool SlabReader::skip_damage(Copies& copies) {
  const std::uint64_t before = records_.index.size();
  for (std::uint64_t at = offset_ + copies.unit(); at < copies.end(); at += copies.unit()) {
    const auto later = copies.frame_at(at);
    if (!later || later->header.first <= before ||
        later->header.first - before > (at - offset_) / kRecordAlignment) {
      continue;
    }
    // A live writer has filled the gap by now.
    if (read_frame(copies)) return true;
    lose_up_to(later->header.first);
    offset_ = at;
    return true;
  }
  return false;
}

void SlabReader::lose_up_to(std::uint64_t records) {
  if (records <= records_.index.size()) return;
  records_.index.resize(records);
  lost_up_to_ = records;
}

}  // namespace pmgpu::detail
