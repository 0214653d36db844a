#pragma once

// Where a namespace's other devices are. docs/devices.md has the order of the search.

#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/medium/medium.hpp"
#include "store/format/superblock.hpp"
#include "store/open_medium.hpp"

namespace pmgpu::detail {

/// More places to look, one a line.
inline constexpr const char* kDevicesVariable = "PMGPU_DEVICES";

/// Those of block devices or of DAX devices. It leaves out the members of a RAID set or volume,
/// which may show its first blocks.
std::vector<std::filesystem::path> device_nodes(MediumKind kind);

struct DeviceSearch {
  std::vector<std::filesystem::path> named;
  std::function<std::unique_ptr<Medium>(const std::filesystem::path&, Mode)> open = open_medium;
  std::function<std::vector<std::filesystem::path>(MediumKind)> nodes = device_nodes;
};

struct DeviceStatus {
  std::string path;
  DeviceState state = DeviceState::present;
  /// Why it is not present, as the rest of a sentence about it.
  std::string fault;
  std::uint64_t joined = 0;  ///< as in its record
};

struct FoundDevice {
  DeviceStatus status;
  /// Locked. It is null unless the device is present.
  std::unique_ptr<Medium> medium;
  Superblock superblock;
  /// Why this user may not open what is there, if so.
  std::exception_ptr refusal;

  void leave_out(DeviceState state, std::string fault) {
    status.state = state;
    status.fault = std::move(fault);
    medium.reset();
  }
};

/// What a DeviceRecord keeps of `path`.
std::string path_to_record(const std::filesystem::path& path);
/// Never 0.
std::uint64_t id_of_this_boot();

class DeviceFinder {
 public:
  DeviceFinder(DeviceSearch search, const Uuid& uuid, Mode mode);

  /// Of the device by which the namespace is opened. Its neighbours may have moved with it.
  void start_from(const Medium& opened, const DeviceRecord& record);
  [[nodiscard]] bool has_moved() const { return !opened_.empty(); }
  /// Whether that is a copy of the device, so that the others are the original's.
  [[nodiscard]] bool is_copy() const { return is_copy_; }
  void take_for_a_copy() { is_copy_ = true; }

  /// It only tells that the device is the one, and not whether it is up to date. A writer that may
  /// not open a durable one gets an error, since it would otherwise leave the device behind.
  [[nodiscard]] FoundDevice find(const DeviceRecord& record) const;
  [[nodiscard]] bool is_at(const std::filesystem::path& path, const DeviceRecord& record) const {
    return probe(path, record).medium != nullptr;
  }
  [[nodiscard]] const DeviceSearch& search() const { return search_; }

 private:
  /// For reading, and not locked.
  [[nodiscard]] FoundDevice probe(const std::filesystem::path& path,
                                  const DeviceRecord& record) const;
  [[nodiscard]] FoundDevice locate(const DeviceRecord& record) const;
  [[nodiscard]] FoundDevice among_named(const DeviceRecord& record) const;
  [[nodiscard]] FoundDevice among_nodes(const DeviceRecord& record, FoundDevice otherwise) const;

  DeviceSearch search_;
  Uuid uuid_;
  Mode mode_;
  // Both are empty while the opened device is where it was.
  std::filesystem::path opened_;
  std::filesystem::path original_;
  std::filesystem::path moved_original_;  // if the opened one is a copy that has moved with it
  bool is_copy_ = false;
};

}  // namespace pmgpu::detail
