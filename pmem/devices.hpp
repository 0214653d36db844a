#pragma once

// What ndctl calls namespaces, and daxctl devices. The names of the fields are theirs.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/os/numa.hpp"

namespace pmgpu::detail {

struct ModuleInfo {
  std::string dev;
  std::string id;
  /// "ok", "non-critical", "critical", "fatal" or "unknown", which it is for anyone but root.
  std::string health_state;
  std::optional<std::uint64_t> shutdown_count;
  /// Such as "failed_arm" or "locked".
  std::vector<std::string> faults;
};

/// Where a device or a region lies.
struct Locality {
  int numa_node = kAnyNode;
  /// False for memory with no NVDIMM bus, such as a CXL RAM region.
  bool persistent = true;
  /// "cpu_cache", "memory_controller", "none" or "unknown".
  std::string persistence_domain = "none";
};

struct RegionInfo {
  std::string dev;
  std::uint64_t size = 0;
  std::uint64_t available_size = 0;
  std::uint64_t max_available_extent = 0;
  std::uint64_t align = 0;
  bool enabled = true;
  bool read_only = false;
  /// Without them it is one device, and cannot be split.
  bool has_labels = true;
  /// In sectors; empty where the kernel keeps no list, as for CXL.
  std::optional<std::uint64_t> badblock_count = 0;
  Locality locality;
  std::vector<std::string> dimms;
};

struct DeviceInfo {
  std::string dev;
  /// "devdax", "fsdax", "sector", "raw" or "system-ram".
  std::string mode;
  std::string map;
  std::uint64_t size = 0;
  std::uint64_t align = 0;
  std::string uuid;
  std::string blockdev;
  std::string chardev;
  std::string region;
  bool enabled = true;
  /// In sectors; empty where only root can tell, or its region's is.
  std::optional<std::uint64_t> badblock_count;
  Locality locality;

  /// Empty while it is disabled.
  [[nodiscard]] std::string node() const {
    return !enabled || (blockdev + chardev).empty() ? "" : "/dev/" + blockdev + chardev;
  }
};

struct Inventory {
  std::vector<ModuleInfo> dimms;
  std::vector<RegionInfo> regions;
  std::vector<DeviceInfo> devices;
};

/// Needs no privilege.
Inventory list_devices();

enum class DeviceMode : bool { devdax, fsdax };

struct DeviceRequest {
  DeviceMode mode = DeviceMode::devdax;
  /// Of the region's space, of which the kernel's page records take a 64th. 0 is all that is left.
  std::uint64_t size = 0;
  /// By default, the first persistent one that has room.
  std::string region;
  /// Give a region that has no labels empty ones.
  bool init_labels = false;
  /// Take over a region without labels even though it holds something.
  bool force = false;
};

using Warn = std::function<void(const std::string&)>;

/// The new device is blank at both ends. A failure leaves nothing of it.
DeviceInfo create_device(const DeviceRequest& request, const Warn& warn);

/// `name` is like "namespace0.0", "dax0.0" or "/dev/pmem0". One that is in use is refused.
DeviceInfo destroy_device(const std::string& name, const Warn& warn);

}  // namespace pmgpu::detail
