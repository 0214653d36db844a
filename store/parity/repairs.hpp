#pragma once

// The count of damaged blocks that were rebuilt, which foretells a failing device.

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "store/devices/device_set.hpp"

namespace pmgpu::detail {

/// Those of one handle, and those that writers have recorded on each device. docs/format.md has the
/// record's bytes. Any thread may call it, and it borrows its arguments.
class Repairs {
 public:
  /// Offsets of blocks, by array id.
  using Waiting = std::map<std::uint64_t, std::set<std::uint64_t>>;

  Repairs(const DeviceSet& devices, const Uuid& uuid, Mode mode)
      : devices_(devices), uuid_(uuid), mode_(mode) {}

  /// Of a block that is still damaged in the leading copy of `array`. The user is told once.
  void note_rebuilt(const std::string& name, const ArrayRecord& array, std::uint64_t offset);
  /// Under a Writer, of a block of a medium that has been written anew. The next sync keeps the
  /// count.
  void note_healed(std::uint64_t offset);

  /// What a writer's reads have rebuilt, and it has yet to heal.
  [[nodiscard]] bool has_waiting() const { return has_waiting_; }
  [[nodiscard]] Waiting take_waiting();
  /// Of a device that is present.
  [[nodiscard]] std::uint64_t count_on(unsigned device) const;

 private:
  const DeviceSet& devices_;
  const Uuid& uuid_;
  const Mode mode_;
  std::atomic<bool> has_waiting_{false};
  mutable std::mutex mutex_;          // guards the rest, and the records
  std::set<std::uint64_t> unhealed_;  // offsets of the medium
  Waiting waiting_;
};

/// In words, what all handles of this process have rebuilt since the last call, for a front end to
/// show. It costs one load while there is nothing.
[[nodiscard]] std::vector<std::string> take_repair_notices();

}  // namespace pmgpu::detail
