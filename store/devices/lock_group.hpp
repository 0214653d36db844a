#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <vector>

#include "base/os/range_locks.hpp"
#include "store/format/device_table.hpp"

namespace pmgpu::detail {

/// Takes each lock on all its members, and looks for those of others on all. So two handles see
/// each other while they have one device in common. Any thread may call it.
class LockGroup final : public RangeLocks {
 public:
  /// It borrows them for as long as it lives. Null takes a member out.
  void set(unsigned device, const RangeLocks* locks) { members_[device] = locks; }
  /// Before other threads have it.
  void adopt(unsigned device, std::unique_ptr<RangeLocks> locks) {
    set(device, owned_.emplace_back(std::move(locks)).get());
  }

  /// A refusal releases `range` on every member.
  [[nodiscard]] bool try_lock(Extent range, Mode mode) const override;
  void unlock(Extent range) const noexcept override;
  [[nodiscard]] std::shared_ptr<const void> pass_to_children(
      std::vector<Extent> ranges) const override;
  [[nodiscard]] bool lost() const override;

 private:
  [[nodiscard]] std::optional<Extent> find_obstacle(Extent range, Mode mode) const override;

  std::array<std::atomic<const RangeLocks*>, kMostDevices> members_{};
  std::vector<std::unique_ptr<RangeLocks>> owned_;
};

}  // namespace pmgpu::detail
