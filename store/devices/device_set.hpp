#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "store/devices/finding.hpp"
#include "store/devices/lock_group.hpp"
#include "store/format/catalog.hpp"

namespace pmgpu::detail {

/// The devices that a handle knows, by number. Any thread may call it. A number never stands for a
/// second device, since old records may still have it, and a medium lives as long as the set.
class DeviceSet {
 public:
  DeviceSet(std::string name, DeviceFinder finder)
      : name_(std::move(name)), finder_(std::move(finder)) {}

  /// For a number that is new to it.
  void add(unsigned device, FoundDevice found, bool is_volatile);
  void leave_out(unsigned device, DeviceStatus status);
  void mark_volatile(DeviceMask devices) { volatile_ = devices; }
  void set_home(unsigned device) { home_ = device; }
  /// For a reader, before it uses the records of a later commit: opens what has been attached.
  void follow(const Catalog& catalog);

  /// By which the namespace was opened.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const DeviceFinder& finder() const { return finder_; }
  [[nodiscard]] DeviceMask known() const { return known_; }
  [[nodiscard]] DeviceMask present() const { return present_; }
  [[nodiscard]] DeviceMask volatiles() const { return volatile_; }
  /// Those that are present, and not volatile.
  [[nodiscard]] DeviceMask durable() const { return present() - volatiles(); }
  /// A present one that stands for the namespace: the one that was opened, if that is durable.
  [[nodiscard]] unsigned home() const { return home_; }
  [[nodiscard]] DeviceStatus status(unsigned device) const;

  /// With its own offsets. It has been present.
  [[nodiscard]] Medium& own(unsigned device) const { return *open(device).own; }
  /// With the namespace's offsets. It has been present.
  [[nodiscard]] Medium& medium(unsigned device) const;
  /// The same for the device of `offset`, or home() for 0. Throws Errc::device_missing.
  [[nodiscard]] Medium& medium_at(std::uint64_t offset) const;
  /// Held around a sync of it.
  [[nodiscard]] std::timed_mutex& syncing(unsigned device) const { return open(device).syncing; }

  /// Of present ones. Among equals, one with better paths comes first, and then the lower number.
  [[nodiscard]] std::vector<unsigned> fastest_first(DeviceMask devices) const;
  [[nodiscard]] unsigned fastest(DeviceMask devices) const;
  /// Says that `subject` needs one of `devices`, and why each cannot be used.
  [[nodiscard]] std::string explain_need(std::string_view subject, DeviceMask devices) const;

  /// Those of all that are present.
  [[nodiscard]] const RangeLocks& locks() const { return locks_; }
  [[nodiscard]] std::unique_ptr<RangeLocks> open_more_locks() const;

 private:
  struct Open {
    std::unique_ptr<Medium> own;
    std::unique_ptr<Medium> shifted;  // null for device 0
    std::timed_mutex syncing;
  };

  [[nodiscard]] Open& open(unsigned device) const { return *open_[device]; }
  [[nodiscard]] std::pair<Speed, bool> rank_of(unsigned device) const;

  const std::string name_;
  const DeviceFinder finder_;
  std::array<std::unique_ptr<Open>, kMostDevices> open_;  // each is set before its bit in present_
  LockGroup locks_;
  std::atomic<DeviceMask> known_;
  std::atomic<DeviceMask> present_;
  std::atomic<DeviceMask> volatile_;
  std::atomic<unsigned> home_{0};
  mutable std::mutex mutex_;  // guards the rest, and is held to change the masks
  std::map<unsigned, DeviceStatus> statuses_;
};

}  // namespace pmgpu::detail
