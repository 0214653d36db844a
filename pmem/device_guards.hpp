#pragma once

#include "base/os/file.hpp"
#include "base/os/held_signals.hpp"
#include "base/os/range_locks.hpp"
#include "base/os/signatures.hpp"
#include "pmem/devices.hpp"

namespace pmgpu::detail {

/// For the time of one change to the machine's devices: it keeps other pmgpu processes from making
/// one, and holds back the signals that would leave it half made. It takes root.
class DeviceChange {
 public:
  DeviceChange();

 private:
  File bus_folder_;
  HeldSignals held_;
};

/// The sole use of a device. The kernel would tear a DAX device from under its users, so this
/// throws Errc::busy if it is mounted, open, mapped or in use as RAM.
class DeviceClaim {
 public:
  explicit DeviceClaim(const DeviceInfo& device);

  /// Of a block device.
  [[nodiscard]] EdgeMarks marks() const;
  /// Durably zeroes the places where signatures lie.
  void blank_edges() const;

 private:
  File node_;
  FileLocks locks_;
};

}  // namespace pmgpu::detail
