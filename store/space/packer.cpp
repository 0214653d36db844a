#include "store/space/packer.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/space/slide.hpp"

namespace pmgpu::detail {
namespace {

/// A commit frees no more than the gap, so a narrow one would take a commit for each small array.
constexpr std::uint64_t kWideGap = 64_MiB;
constexpr std::uint64_t kMostSlideSteps = 1024;

}  // namespace

Packer::Packer(const Writer& writer, const Progress& progress, SpaceReport& report)
    : writer_(writer), store_(writer.store()), progress_(progress), report_(report) {
  for_each_stored_array(*store_->catalog(), [&](std::string_view owner, const ArrayRecord& array) {
    if (!array.slide && array.in_place.log != LogState::pending) return;
    fail(Errc::busy, "a change to {} in {} could not be finished; run `pmgpu check --repair` first",
         quote(owner), quote(store_->name()));
  });
  next_catalog_ = writer_.lower_catalog();
}

void Packer::clear_past(std::uint64_t limit) {
  for (queue_arrays(); !queue_.empty();) {
    const Item item = next_item();
    if (item.offset + item.bytes > limit && is_movable(item)) move_below(item, limit);
  }
  commit_moves();
}

void Packer::close_gaps() {
  for (queue_arrays(); !queue_.empty();) settle(next_item());
  commit_moves();
}

void Packer::queue_arrays() {
  total_bytes_ = 0;
  for (ArrayKey& key : store_->catalog()->keys()) enqueue(std::move(key), false);
  report_.skipped.clear();
}

void Packer::enqueue(ArrayKey key, bool parked) {
  const auto catalog = store_->catalog();
  const ArrayRecord& array = catalog->at(key);
  if (array.bytes == 0) return;
  queue_[array.table_offsets[0]] = {std::move(key), array.table_offsets[0], array.stored_bytes(),
                                    parked};
  queued_bytes_ += array.stored_bytes();
  total_bytes_ += array.stored_bytes();
}

Packer::Item Packer::next_item() {
  done_bytes_ = total_bytes_ - queued_bytes_;
  Item item = std::move(queue_.extract(queue_.begin()).mapped());
  queued_bytes_ -= item.bytes;
  return item;
}

void Packer::settle(const Item& item) {
  // A place above one that the next commit frees would leave a gap behind.
  const std::uint64_t limit = moves_.empty() ? item.offset : moves_.front().first.offset;
  if (!is_movable(item) || move_below(item, limit)) return;
  commit_moves();
  const std::uint64_t gap = [&] {
    const Reservation free = writer_.gap_before(item.offset);
    return free ? free->bytes : 0;
  }();
  const bool worth_closing = gap >= ceil_div(item.bytes, kMostSlideSteps);
  // Parking copies twice, but unlike a slide it leaves the array readable all the while.
  if (worth_closing && !item.parked && park(item, gap)) return;
  if (!move_below(item, item.offset) && worth_closing) slide(item);
}

bool Packer::move_below(const Item& item, std::uint64_t limit) {
  Reservation space = writer_.space_below(limit, item.bytes);
  if (!space) return false;
  move(item, std::move(space));
  return true;
}

/// Moves `first` up, with the small arrays that follow it, unless the gap is wide enough or there
/// is no room. Their turn comes again.
bool Packer::park(const Item& first, std::uint64_t gap) {
  if (gap >= std::max(first.bytes, std::min(kWideGap, first.bytes + queued_bytes_))) return false;
  std::vector<Item> items{first};
  gap += first.bytes;
  for (const auto& [offset, item] : queue_) {
    gap += item.bytes;
    if (item.parked || gap > kWideGap || !is_movable(item)) break;
    items.push_back(item);
  }
  const std::uint64_t lowest = items.back().offset + items.back().bytes;
  std::size_t tried = 0;
  for (; tried < items.size(); ++tried) {
    Reservation space = writer_.space_above(lowest, items[tried].bytes);
    if (!space) break;
    move(items[tried], std::move(space));
  }
  commit_moves();
  for (const Item& item : std::span(items).first(tried)) {
    queued_bytes_ -= queue_.erase(item.offset) * item.bytes;
    if (store_->catalog()->at(item.key).table_offsets[0] != item.offset) enqueue(item.key, true);
  }
  return tried > 0;
}

void Packer::move(const Item& item, Reservation space) {
  const StoredArray source = stored(item);
  ArrayRecord target = source.record();
  target.move_to(std::move(space));
  try {
    copy_array(source, *store_, target, counter());
    moves_.emplace_back(item, std::move(target));
  } catch (const UnreadableArray& error) {
    skip(item, error);
  }
}

void Packer::slide(const Item& item) {
  std::uint64_t bytes = 0;
  {
    const StoredArray array = stored(item);
    if (!array.record().lies_end_to_end()) return;
    bytes = array.record().bytes;
    // A slide cannot turn back, so it must not meet a block that cannot be read.
    total_bytes_ += item.bytes;
    try {
      verify_array(array, counter());
    } catch (const UnreadableArray& error) {
      return skip(item, error);
    }
    if (!array.table().find_bad_pages().empty()) {
      return skip(
          item, {Errc::damaged,
                 fmt::format("a checksum table of array {} is damaged; run `pmgpu check --repair`",
                             quote(array.name()))});
    }
  }
  Reservation gap = writer_.gap_before(item.offset);
  if (!gap) return;
  next_catalog_ = {};
  if (slide_array(writer_, item.key, std::move(gap), counter())) {
    report_.bytes_moved += bytes;
  } else {
    skip(item, {Errc::busy, "a reader holds it"});
  }
  next_catalog_ = writer_.lower_catalog();
}

// Moving it would free nothing, and its reader could miss that it was edited.
bool Packer::is_movable(const Item& item) {
  if (!writer_.is_read(item.key)) return true;
  skip(item, {Errc::busy, "a reader holds it"});
  return false;
}

StoredArray Packer::stored(const Item& item) const {
  return {store_, member_label(item.key.object, item.key.member), store_->catalog()->at(item.key)};
}

void Packer::skip(const Item& item, const Error& cause) {
  const auto is_known = [&](const Skipped& other) { return other.name == item.key.object; };
  if (std::none_of(report_.skipped.begin(), report_.skipped.end(), is_known)) {
    report_.skipped.push_back({item.key.object, cause.code(), cause.what()});
  }
}

// The log names each place that retires, so on a full medium it may have room for only some.
void Packer::commit_in_parts(std::span<const Move> moves) {
  for (std::size_t most = moves.size(); !moves.empty();) {
    const std::span part = moves.first(std::min(most, moves.size()));
    try {
      CatalogEdit edit;
      for (const auto& [item, target] : part) edit.arrays[item.key] = target;
      writer_.commit(std::move(edit));
    } catch (const Error& error) {
      if (error.code() != Errc::no_space || part.size() == 1 || store_->has_failed()) throw;
      most = part.size() / 2;
      continue;
    }
    for (const auto& [item, target] : part) report_.bytes_moved += target.bytes;
    moves = moves.subspan(part.size());
  }
}

void Packer::commit_moves() {
  std::erase_if(moves_, [&](const auto& move) { return !is_movable(move.first); });
  if (moves_.empty()) return;
  next_catalog_ = {};
  commit_in_parts(moves_);
  // A reader that came in just before keeps the old places from being used, which is to be told.
  for (const auto& [item, target] : std::exchange(moves_, {})) {
    if (writer_.is_held({item.offset, item.bytes})) skip(item, {Errc::busy, "a reader holds it"});
  }
  next_catalog_ = writer_.lower_catalog();
}

CountBytes Packer::counter() {
  return [this](std::uint64_t bytes) {
    done_bytes_ += bytes;
    if (progress_) progress_("moving", std::min(done_bytes_, total_bytes_), total_bytes_);
  };
}

}  // namespace pmgpu::detail
