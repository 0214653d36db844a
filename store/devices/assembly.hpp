#pragma once

// From one device of a namespace to all of them, and to the commit that counts.

#include <map>
#include <memory>

#include "store/devices/device_set.hpp"
#include "store/format/stored_state.hpp"

namespace pmgpu::detail {

struct Assembly {
  /// Those that are present are locked.
  std::unique_ptr<DeviceSet> devices;
  /// The newest commit, as the device that its superblock names has it.
  StoredState state;
  /// Of each device that is present.
  std::map<unsigned, Superblock> superblocks;
};

/// It locks `opened` for `options.mode`, and writes nothing.
Assembly assemble(std::unique_ptr<Medium> opened, const StateOptions& options,
                  const DeviceSearch& search);

/// Of a medium that is locked, and is the only device.
Assembly assemble_alone(std::unique_ptr<Medium> medium, StoredState state, DeviceFinder finder);

}  // namespace pmgpu::detail
