#include "store/sharing/retired_space.hpp"

#include <algorithm>

#include "store/format/format.hpp"

namespace pmgpu::detail {

std::optional<std::uint64_t> find_pin(const RangeLocks& locks, std::uint64_t first,
                                      std::uint64_t end) {
  const Extent range{pin_lock(first).offset, end - first};
  const auto lock = locks.held_by_others(range);
  if (!lock) return std::nullopt;
  return first + (std::max(lock->offset, range.offset) - range.offset);
}

void RetiredSpace::add(std::vector<RetiredArray> arrays) {
  if (arrays.empty() || !find_pin(locks_, 0)) return;
  for (RetiredArray& array : arrays) {
    if (const auto pin = find_pin(locks_, array.appeared, array.retired))
      keep(std::move(array), *pin);
  }
}

void RetiredSpace::keep(RetiredArray array, std::uint64_t pin) {
  // A shared block retires with each of its arrays, and an older save or a snapshot's array may be
  // shown again. Any other that is in the way had expired before its space was reused, and only a
  // reader that came too late pins it.
  while (const auto other = first_in(array.space)) {
    const RetiredArray older = std::move(by_offset_.extract(other->offset).mapped());
    if (older.space != array.space) continue;
    array.appeared = std::min(array.appeared, older.appeared);
    for (const ArrayRecord& last : older.last_states) {
      if (std::ranges::count(array.last_states, last.id, &ArrayRecord::id) == 0)
        array.last_states.push_back(last);
    }
  }
  const std::uint64_t offset = array.space.offset;
  by_pin_[pin].push_back(offset);
  by_offset_.emplace(offset, std::move(array));
}

void RetiredSpace::expire() {
  for (auto group = by_pin_.begin(); group != by_pin_.end();) {
    if (find_pin(locks_, group->first, group->first + 1)) {
      ++group;
      continue;
    }
    // Each leaves its list only once it is judged, since a test of the locks may fail.
    for (auto& offsets = group->second; !offsets.empty(); offsets.pop_back()) {
      const auto found = by_offset_.find(offsets.back());
      if (found == by_offset_.end()) continue;
      const auto pin = find_pin(locks_, found->second.appeared, found->second.retired);
      if (pin == group->first) break;
      pin ? by_pin_[*pin].push_back(found->first) : void(by_offset_.erase(found));
    }
    group = group->second.empty() ? by_pin_.erase(group) : std::next(group);
  }
}

std::optional<Extent> RetiredSpace::first_in(Extent extent) const {
  auto found = by_offset_.upper_bound(extent.offset);
  if (found != by_offset_.begin() && std::prev(found)->second.space.end() > extent.offset) --found;
  if (found == by_offset_.end() || found->first >= extent.end()) return std::nullopt;
  return found->second.space;
}

std::vector<RetiredArray> RetiredSpace::all() const {
  std::vector<RetiredArray> arrays;
  arrays.reserve(by_offset_.size());
  for (const auto& [offset, array] : by_offset_) arrays.emplace_back(array).reservations.clear();
  return arrays;
}

}  // namespace pmgpu::detail
