#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "store/devices/device_set.hpp"

namespace pmgpu::detail {

/// A reader's locks on single arrays. They have a descriptor of their own, so that they can outlive
/// their namespace handle, and bind a writer's own handle too. Any thread may call it, for an array
/// that it has a reservation on.
class ViewLocks : public std::enable_shared_from_this<ViewLocks> {
 public:
  using Token = std::shared_ptr<const void>;

  explicit ViewLocks(const DeviceSet& devices);

  /// Keeps the array's space from being reused or moved.
  [[nodiscard]] Token keep_space(const std::string& name, const ArrayRecord& array);
  /// The same, also in each child that is forked meanwhile, for as long as that lives.
  [[nodiscard]] Token keep_space_for_children(const std::string& name, const ArrayRecord& array);
  /// Holds off edits and batches. Throws Errc::busy while one is under way.
  [[nodiscard]] Token keep_contents(const std::string& name, const ArrayRecord& array);

  [[nodiscard]] Token raise(Extent flag) { return lock("", flag); }
  [[nodiscard]] bool holds(Extent range) {
    const std::scoped_lock guard(mutex_);
    return holders_.contains(range.offset);
  }
  /// By the writer.
  [[nodiscard]] bool is_raised(Extent flag) const {
    return locks_->held_by_others(flag).has_value();
  }

 private:
  [[nodiscard]] Token lock(const std::string& name, Extent range);

  const std::unique_ptr<RangeLocks> locks_;
  std::mutex mutex_;                           // guards the rest
  std::map<std::uint64_t, unsigned> holders_;  // by offset: ranges are equal or apart
};

}  // namespace pmgpu::detail
