#pragma once

#include <map>
#include <random>
#include <set>
#include <string>

#include "store/devices/finding.hpp"
#include "support/store/crash_lab.hpp"

namespace pmgpu::test {

/// A small device may have no room for it, and is then of no use alone.
bool all_have_the_catalog(const Namespace& ns);

/// A namespace on simulated devices, which are files on tmpfs. It cuts the power at every barrier,
/// with each device at a point of its own, recovers with the real code, and compares with the
/// model.
///
/// A device whose name starts with "disk" is one, one with "pmem" needs flushes, and any other is
/// volatile. The namespace starts on "disk0".
class DeviceLab {
 public:
  DeviceLab();
  DeviceLab(const DeviceLab&) = delete;
  DeviceLab& operator=(const DeviceLab&) = delete;
  ~DeviceLab();

  [[nodiscard]] fs::path path(const std::string& device) const {
    return folder_.path() / "at" / device;
  }
  /// By the first of `entries`, unless a device is named.
  Namespace open_writer(const std::string& by = "");
  [[nodiscard]] Namespace open_reader(const std::string& by = "") const;
  /// What a crash would leave of it.
  DurableState& state_of(const std::string& device);

  /// As when it is unplugged, and plugged in again. The namespace has no writer.
  void take_away(const std::string& device);
  void bring_back(const std::string& device);
  /// Of one that has been detached.
  void forget(const std::string& device) { states_.at(device).image.clear(); }

  /// With a `share`, it examines so many crashes of each barrier; with 0, none.
  void watch(int share);
  /// Runs `change`, which leads to `in_flight`, and then requires that state alone.
  void acknowledge(const std::function<void()>& change);

  [[nodiscard]] int images() const { return images_; }
  /// What was wrong with the first crash that failed; empty if none has.
  [[nodiscard]] const std::string& loss() const { return loss_; }

  /// The durable devices that the namespace has, both before and after what is in flight.
  std::set<std::string> entries{"disk0"};
  Contents acknowledged;
  Contents in_flight;
  /// The array whose stores may survive in any mix.
  std::string edited;
  /// Whether an object that was placed on two durable devices may have one copy for now.
  bool may_lack_copies = false;

 private:
  using Images = std::map<std::string, Image>;

  [[nodiscard]] Images live_images() const;
  void crash_everywhere();
  void examine(const Images& images, bool loses_a_device);
  [[nodiscard]] std::string any_entry(const std::string& but = "");
  void require_allowed(const Contents& found) const;
  void recover_whole();
  void recover_without(const std::string& lost);

  TempFolder folder_{"/dev/shm"};
  std::map<std::string, DurableState> states_;
  std::mt19937 random_{7};
  unsigned threads_;
  int share_ = 0;
  int images_ = 0;
  std::string loss_;
};

}  // namespace pmgpu::test
