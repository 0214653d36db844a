#include "store/space/free_space.hpp"

namespace pmgpu::detail {

Reservation FreeSpace::claim(Extent extent) {
  const std::scoped_lock guard(mutex_);
  auto hole = holes_.upper_bound(extent.offset);
  if (hole == holes_.begin()) return nullptr;
  --hole;
  return hole->second < extent.end() ? nullptr : carve(hole, extent);
}

Reservation FreeSpace::take(std::uint64_t bytes, Extent within, const Obstacle& obstacle) {
  const std::scoped_lock guard(mutex_);
  for (std::uint64_t lowest = within.offset;;) {
    const auto hole = first_fit(bytes, lowest);
    if (hole == holes_.end()) return nullptr;
    const Extent candidate{std::max(hole->first, lowest), bytes};
    if (candidate.end() > within.end()) return nullptr;
    const auto in_the_way = obstacle(candidate);
    if (!in_the_way) return carve(hole, candidate);
    lowest = round_up(in_the_way->end(), kBlockBytes);
  }
}

FreeSpace::Holes::iterator FreeSpace::first_fit(std::uint64_t bytes, std::uint64_t lowest) {
  const auto above = holes_.upper_bound(lowest);
  if (above != holes_.begin() && std::prev(above)->second >= lowest + bytes)
    return std::prev(above);
  std::uint64_t first = UINT64_MAX;
  for (auto size = by_size_.lower_bound(bytes); size != by_size_.end(); ++size) {
    if (const auto start = size->second.upper_bound(lowest); start != size->second.end())
      first = std::min(first, *start);
  }
  return holes_.find(first);
}

void FreeSpace::add_hole(std::uint64_t start, std::uint64_t end) {
  if (start == end) return;
  holes_.emplace(start, end);
  by_size_[end - start].insert(start);
}

void FreeSpace::remove_hole(Holes::iterator hole) {
  const auto size = by_size_.find(hole->second - hole->first);
  size->second.erase(hole->first);
  if (size->second.empty()) by_size_.erase(size);
  holes_.erase(hole);
}

Extent FreeSpace::run_before(std::uint64_t offset) const {
  const std::scoped_lock guard(mutex_);
  const auto next = holes_.lower_bound(offset);
  if (next == holes_.begin()) return {offset, 0};
  const auto [start, end] = *std::prev(next);
  return end == offset ? Extent{start, end - start} : Extent{offset, 0};
}

void FreeSpace::cut(const Reservation& reservation, std::uint64_t offset) {
  const Extent rest = reservation->overlap({offset, kLargestSize});
  std::const_pointer_cast<Extent>(reservation)->bytes -= rest.bytes;
  give_back(rest);
}

std::uint64_t FreeSpace::end_of_use() const {
  const std::scoped_lock guard(mutex_);
  return holes_.rbegin()->first;
}

std::uint64_t FreeSpace::free_bytes() const {
  const std::scoped_lock guard(mutex_);
  std::uint64_t bytes = 0;
  for (const auto& [size, starts] : by_size_) bytes += size * starts.size();
  return bytes;
}

Reservation FreeSpace::carve(Holes::iterator hole, Extent extent) {
  struct Holder {
    Extent extent;
    std::shared_ptr<FreeSpace> owner;
    ~Holder() {
      if (owner) owner->give_back(extent);
    }
  };
  // The owner is set last: were it set when an allocation throws, give_back would deadlock.
  const auto holder = std::make_shared<Holder>();
  const auto [start, end] = *hole;
  remove_hole(hole);
  add_hole(extent.end(), end);
  add_hole(start, extent.offset);
  holder->extent = extent;
  holder->owner = shared_from_this();
  return {holder, &holder->extent};
}

void FreeSpace::give_back(Extent extent) {
  if (extent.bytes == 0) return;
  const std::scoped_lock guard(mutex_);
  std::uint64_t start = extent.offset;
  std::uint64_t end = extent.end();
  if (const auto next = holes_.find(end); next != holes_.end()) {
    end = next->second;
    remove_hole(next);
  }
  if (const auto above = holes_.lower_bound(start);
      above != holes_.begin() && std::prev(above)->second == start) {
    start = std::prev(above)->first;
    remove_hole(std::prev(above));
  }
  add_hole(start, end);
}

}  // namespace pmgpu::detail
