#include "store/space/packer.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/commit/small_arrays.hpp"
#include "store/parity/scrubber.hpp"
#include "store/space/slide.hpp"

namespace pmgpu::detail {
namespace {

/// A commit frees no more than the gap, so a narrow one would take a commit for each small array.
constexpr std::uint64_t kWideGap = 64_MiB;
constexpr std::uint64_t kMostSlideSteps = 1024;

}  // namespace

Packer::Packer(const Writer& writer, unsigned device, const Progress& progress, SpaceReport& report)
    : writer_(writer),
      store_(writer.store()),
      device_(device),
      progress_(progress),
      report_(report) {
  for_each_stored_array(*store_->catalog(), [&](std::string_view owner, const ArrayRecord& array) {
    if (!array.slide && array.in_place.log != LogState::pending) return;
    fail(Errc::busy, "a change to {} in {} could not be finished; run `pmgpu check --repair` first",
         quote(owner), quote(store_->name()));
  });
  for (const auto& [key, object] : store_->catalog()->snapshots.older()) {
    if (!object) continue;
    for (const auto& [member, array] : object->arrays) {
      for_each_copy(array,
                    [&](const ArrayRecord& copy) { in_snapshots_.insert(copy.place().offset); });
    }
  }
  gather_small_arrays();
  writer_.shrink_catalog(device_);
  next_catalog_ = writer_.lower_catalog(device_);
}

void Packer::gather_small_arrays() {
  constexpr std::size_t kBlocksAtOnce = 4096;
  std::vector<std::uint64_t> blocks;
  for (const std::uint64_t block : writer_.shared_blocks().sparse()) {
    if (device_of(block) != device_) continue;
    const std::uint64_t id = writer_.shared_blocks().ids_in(block).front();
    if (holder_of({{*store_->catalog()->find(id).first}, block}).empty()) blocks.push_back(block);
  }
  for (std::size_t first = 0; first + 1 < blocks.size(); first += kBlocksAtOnce) {
    CatalogEdit edit;
    detail::gather_small_arrays(
        writer_, std::span(blocks).subspan(first, std::min(kBlocksAtOnce, blocks.size() - first)),
        edit);
    try {
      if (!edit.arrays.empty()) writer_.commit(std::move(edit));
    } catch (const Error& error) {
      if (error.code() != Errc::no_space || store_->has_failed()) throw;
    }
  }
}

void Packer::drop_slack() {
  for (queue_arrays(); !queue_.empty();) {
    const Item item = next_item();
    {
      const StoredArray source = stored(item);
      ArrayRecord tight = source.record().without_slack();
      // All copies are laid out alike.
      if (tight.capacity == source.record().capacity || has_replicas(item) || !is_movable(item))
        continue;
      if (Reservation space = writer_.space_above(start_of_device(device_), tight.stored_bytes()))
        copy(item, source, std::move(tight), std::move(space));
    }
    commit_moves();
  }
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
  for (const ArrayKey& key : store_->catalog()->keys()) enqueue(key, false);
  report_.skipped.resize(report_.skipped.size() - std::exchange(skipped_, {}).size());
}

void Packer::enqueue(const ArrayKey& key, bool parked) {
  const ArrayRecord array = record_of(key);
  const Extent place = array.place();
  if (!array.devices() ||
      !queue_.try_emplace(place.offset, key, place.offset, place.bytes, parked).second) {
    return;
  }
  queued_bytes_ += place.bytes;
  total_bytes_ += place.bytes;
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
    if (record_of(item.key).place().offset != item.offset) enqueue(item.key, true);
  }
  return tried > 0;
}

void Packer::move(const Item& item, Reservation space) {
  const StoredArray source = stored(item);
  if (source.record().is_small()) return move_shared_block(item, space);
  copy(item, source, source.record(), std::move(space));
}

void Packer::copy(const Item& item, const StoredArray& source, ArrayRecord target,
                  Reservation space) {
  target.move_to(std::move(space));
  try {
    copy_array(source, *store_, target, counter());
    const auto catalog = store_->catalog();
    for_each_copy(catalog->at(item.key), DeviceMask::all() - target.devices(),
                  [&](const ArrayRecord& other) { target.add_copy_of(other); });
    moves_.push_back({item, {{item.key, std::move(target)}}});
  } catch (const UnreadableArray& error) {
    skip(item, error);
  }
}

// Nothing is verified: each array keeps its sum, so damage stays damage.
void Packer::move_shared_block(const Item& item, const Reservation& space) {
  std::vector<std::byte> blocks(item.bytes);
  try {
    store_->medium_at(item.offset).read(item.offset, blocks);
  } catch (const Error& error) {
    return skip(item, error);
  }
  store_->medium_at(space->offset).write(space->offset, blocks);
  const auto catalog = store_->catalog();
  auto& arrays = moves_.emplace_back(item, Move::second_type()).second;
  for (const std::uint64_t id : writer_.shared_blocks().ids_in(item.offset)) {
    const auto [name, array] = catalog->find(id);
    ArrayRecord& moved = arrays[{*name}] = *array;
    moved.data_offset = space->offset + (array->data_offset - item.offset);
    moved.reservations = {space};
  }
  counter()(item.bytes);
}

void Packer::slide(const Item& item) {
  if (has_replicas(item)) {
    return skip(item, {Errc::no_space,
                       "it has copies, which do not slide, and there is no room for another"});
  }
  std::uint64_t bytes = 0;
  {
    const StoredArray array = stored(item);
    if (array.record().is_small() || !array.record().lies_end_to_end()) return;
    bytes = array.record().bytes;
    // A slide cannot turn back, so it must not meet a block that cannot be read.
    total_bytes_ += item.bytes;
    try {
      Scrubber scrubber(Scrubber::Repair::yes);
      scrubber.check(array, array, array.record().all_blocks());
      if (scrubber.count_left() > 0)
        throw Error(Errc::damaged, scrubber.describe_left(array.name()));
      counter()(bytes);
    } catch (const Error& error) {
      store_->require_sound();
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
  next_catalog_ = writer_.lower_catalog(device_);
}

// Moving it would free nothing, and a slide would overwrite it.
std::string_view Packer::holder_of(const Item& item) const {
  const auto catalog = store_->catalog();
  if (catalog->at(item.key).slab) return "its last records could not be settled";
  if (in_snapshots_.contains(item.offset) ||
      (!item.key.aside && catalog->snapshots.first_from(record_of(item.key).placed))) {
    return "a snapshot holds it";
  }
  return writer_.is_read(item.key, device_) ? "a reader holds it" : "";
}

bool Packer::is_movable(const Item& item) {
  const std::string_view holder = holder_of(item);
  if (!holder.empty()) skip(item, {Errc::busy, std::string(holder)});
  return holder.empty();
}

ArrayRecord Packer::record_of(const ArrayKey& key) const {
  return store_->catalog()->at(key).only_on(DeviceMask::of(device_));
}

bool Packer::has_replicas(const Item& item) const {
  return !store_->catalog()->at(item.key).replicas.empty();
}

StoredArray Packer::stored(const Item& item) const {
  return {store_, member_label(item.key.object, item.key.member), record_of(item.key)};
}

void Packer::skip(const Item& item, const Error& cause) {
  if (skipped_.insert(item.key.object).second)
    report_.skipped.push_back({item.key.object, cause.code(), cause.what()});
}

// The log names each place that retires, so on a full medium it may have room for only some.
void Packer::commit_in_parts(std::span<const Move> moves) {
  for (std::size_t most = moves.size(); !moves.empty();) {
    const std::span part = moves.first(std::min(most, moves.size()));
    try {
      CatalogEdit edit;
      for (const auto& [item, arrays] : part) edit.arrays.insert(arrays.begin(), arrays.end());
      writer_.commit(std::move(edit));
    } catch (const Error& error) {
      if (error.code() != Errc::no_space || part.size() == 1 || store_->has_failed()) throw;
      most = part.size() / 2;
      continue;
    }
    for (const auto& [item, arrays] : part) {
      for (const auto& [key, array] : arrays) report_.bytes_moved += array.bytes;
    }
    moves = moves.subspan(part.size());
  }
}

void Packer::commit_moves() {
  std::erase_if(moves_, [&](const auto& move) { return !is_movable(move.first); });
  if (moves_.empty()) return;
  next_catalog_ = {};
  commit_in_parts(moves_);
  // A reader that came in just before keeps the old places from being used, which is to be told.
  for (const auto& [item, arrays] : std::exchange(moves_, {})) {
    if (writer_.is_held({item.offset, item.bytes})) skip(item, {Errc::busy, "a reader holds it"});
  }
  next_catalog_ = writer_.lower_catalog(device_);
}

CountBytes Packer::counter() {
  return [this](std::uint64_t bytes) {
    done_bytes_ += bytes;
    if (progress_) progress_("moving", std::min(done_bytes_, total_bytes_), total_bytes_);
  };
}

}  // namespace pmgpu::detail
