#include "store/logs/slab_reader.hpp"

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

  std::optional<Frame> frame_at(std::uint64_t offset) {
    failed_last_ = {};
    for (const unsigned device : present_) {
      Frame frame;
      if (!read(device, offset, std::as_writable_bytes(std::span(&frame.header, 1))) ||
          !begins_frame(slab_.slab, {offset, end_ - offset}, frame.header)) {
        continue;
      }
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

  /// Their writer may not have got that far, and a record that has been seen must not vanish.
  void make_durable(Extent part) const {
    for (const unsigned device : present_) {
      try {
        medium(device).flush({slab_.data_offset_on(device) + part.offset, part.bytes});
        // A writer has synced on opening.
        if (store_.mode() == Mode::read) medium(device).sync();
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): as on a read-only mount
      }
    }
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
};

void SlabReader::catch_up(Store& store, const std::string& name, const ArrayRecord& slab) {
  if (!(slab.devices() & store.devices().present())) {
    throw Error(Errc::device_missing,
                store.devices().explain_need("the end of log " + quote(name), slab.devices()));
  }
  // It keeps no verdict on what is lost, and nothing of a call that throws.
  if (id_ != slab.id || has_lost_) *this = {};
  const bool is_first_look = std::exchange(id_, 0) == 0;
  const auto open = store.open_slabs().find(slab.id);
  const SlabEnd known = open ? open->end.load() : SlabEnd();
  Copies copies(store, slab, open ? known.bytes : slab.bytes);
  if (is_first_look) copies.expect_read();
  const std::uint64_t start = offset_;
  while (read_frame(copies) || ((is_first_look || open) && skip_damage(copies))) {
  }
  if (open) {
    lose_up_to(known.records);
  } else {
    // Nothing tells how many records such a block had.
    if (!read_frame(copies) && offset_ < copies.end() && copies.were_unreadable())
      lose_up_to(records_.index.size() + 1);
    if (offset_ > start) copies.make_durable({start, offset_ - start});
  }
  has_missed_a_copy_ = copies.has_missed_one();
  id_ = slab.id;
}

bool SlabReader::read_frame(Copies& copies) {
  const auto frame = offset_ < copies.end() ? copies.frame_at(offset_) : std::nullopt;
  if (!frame || frame->header.first != records_.index.size()) return false;
  for (const RecordView record : frame->records) records_.add(record);
  offset_ += round_up(frame->header.bytes, copies.unit());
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
  has_lost_ = true;
}

}  // namespace pmgpu::detail
