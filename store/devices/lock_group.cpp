#include "store/devices/lock_group.hpp"

#include <algorithm>

namespace pmgpu::detail {

bool LockGroup::try_lock(Extent range, Mode mode) const {
  const bool is_taken = std::ranges::all_of(members_, [&](const RangeLocks* member) {
    return member == nullptr || member->try_lock(range, mode);
  });
  if (!is_taken) unlock(range);
  return is_taken;
}

void LockGroup::unlock(Extent range) const noexcept {
  for (const RangeLocks* const member : members_) {
    if (member != nullptr) member->unlock(range);
  }
}

std::shared_ptr<const void> LockGroup::pass_to_children(std::vector<Extent> ranges) const {
  auto passed = std::make_shared<std::vector<std::shared_ptr<const void>>>();
  for (const RangeLocks* const member : members_) {
    if (member != nullptr) passed->push_back(member->pass_to_children(ranges));
  }
  return passed;
}

bool LockGroup::lost() const {
  for (const RangeLocks* const member : members_) {
    if (member != nullptr) return member->lost();
  }
  return false;
}

std::optional<Extent> LockGroup::find_obstacle(Extent range, Mode mode) const {
  for (const RangeLocks* const member : members_) {
    if (member == nullptr) continue;
    if (const auto lock = member->held_by_others(range, mode)) return lock;
  }
  return std::nullopt;
}

}  // namespace pmgpu::detail
