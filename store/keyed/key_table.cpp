#include "store/keyed/key_table.hpp"

#include <fmt/format.h>

#include <bit>
#include <utility>

namespace pmgpu::detail {
namespace {

std::uint64_t slots_for(std::uint64_t keys) { return std::bit_ceil(keys + (keys / 4) + 16); }

}  // namespace

KeyEntry& KeyTable::slot_for(const Hash128& hash) {
  std::size_t slot = home_of(hash);
  while (slots_[slot].bytes != 0 && slots_[slot].hash != hash) slot = after(slot);
  return slots_[slot];
}

KeyEntry* KeyTable::find(const Hash128& hash) {
  if (size_ == 0) return nullptr;
  KeyEntry& slot = slot_for(hash);
  return slot.bytes != 0 ? &slot : nullptr;
}

Budget::Charge KeyTable::charge_for(std::uint64_t keys) const {
  if (slots_for(keys) <= slots_.size()) return nullptr;
  return budget_.charge(slots_for(keys) * sizeof(KeyEntry),
                        fmt::format("an index of {} keys", keys));
}

void KeyTable::require_room_for(std::uint64_t keys) const { static_cast<void>(charge_for(keys)); }

void KeyTable::reserve(std::uint64_t keys) {
  Budget::Charge charge = charge_for(keys);
  if (!charge) return;
  for (const KeyEntry& entry : std::exchange(slots_, HugeVector<KeyEntry>(slots_for(keys)))) {
    if (entry.bytes != 0) slot_for(entry.hash) = entry;
  }
  charge_ = std::move(charge);
}

void KeyTable::insert(const KeyEntry& entry) {
  // Later than reserve() would, since threads that put together each reserve for their own keys.
  if (size_ + (size_ / 8) + 1 >= slots_.size()) reserve(size_ + 1);
  slot_for(entry.hash) = entry;
  ++size_;
}

// Later entries move up, so that no search ends at the hole.
void KeyTable::erase(const KeyEntry& entry) {
  std::size_t hole = &entry - slots_.data();
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t slot = after(hole); slots_[slot].bytes != 0; slot = after(slot)) {
    if (((slot - home_of(slots_[slot].hash)) & mask) < ((slot - hole) & mask)) continue;
    slots_[hole] = slots_[slot];
    hole = slot;
  }
  slots_[hole] = {};
  --size_;
}

void KeyTable::clear() {
  slots_ = HugeVector<KeyEntry>();
  charge_.reset();
  size_ = 0;
}

}  // namespace pmgpu::detail
