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
  for (auto hole = holes_.begin(); hole != holes_.end(); ++hole) {
    Extent candidate{std::max(hole->first, within.offset), bytes};
    while (candidate.end() <= std::min(hole->second, within.end())) {
      const auto in_the_way = obstacle(candidate);
      if (!in_the_way) return carve(hole, candidate);
      candidate.offset = round_up(in_the_way->end(), kBlockBytes);
    }
  }
  return nullptr;
}

Extent FreeSpace::run_before(std::uint64_t offset) const {
  const std::scoped_lock guard(mutex_);
  const auto next = holes_.lower_bound(offset);
  if (next == holes_.begin()) return {offset, 0};
  const auto [start, end] = *std::prev(next);
  return end == offset ? Extent{start, end - start} : Extent{offset, 0};
}

void FreeSpace::cut(const Reservation& reservation, std::uint64_t offset) {
  const Extent rest = reservation->overlap({offset, 4 * kLargestSize});
  std::const_pointer_cast<Extent>(reservation)->bytes -= rest.bytes;
  give_back(rest);
}

std::uint64_t FreeSpace::end_of_use() const {
  const std::scoped_lock guard(mutex_);
  return holes_.rbegin()->first;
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
  if (extent.end() < hole->second) holes_.emplace(extent.end(), hole->second);
  hole->second = extent.offset;
  if (hole->first == hole->second) holes_.erase(hole);
  holder->extent = extent;
  holder->owner = shared_from_this();
  return {holder, &holder->extent};
}

void FreeSpace::give_back(Extent extent) {
  if (extent.bytes == 0) return;
  const std::scoped_lock guard(mutex_);
  std::uint64_t end = extent.end();
  auto next = holes_.lower_bound(end);
  if (next != holes_.end() && next->first == end) {
    end = next->second;
    next = holes_.erase(next);
  }
  if (next != holes_.begin() && std::prev(next)->second == extent.offset) {
    std::prev(next)->second = end;
  } else {
    holes_.emplace(extent.offset, end);
  }
}

}  // namespace pmgpu::detail
