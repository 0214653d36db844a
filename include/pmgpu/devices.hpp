#pragma once

// One namespace on several devices; see Namespace::attach() and Namespace::place().

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <pmgpu/maintenance.hpp>
#include <pmgpu/medium.hpp>
#include <pmgpu/progress.hpp>

namespace pmgpu {

struct NamespaceDevice {
  std::string path;
  /// It stands for the device where its path does not. Empty while there is only ever one.
  std::string id;
  DeviceState state{};
  MediumKind medium{};
  /// Unknown for a durable one that is not present.
  Durability durability{};
  /// It holds only second copies.
  bool is_volatile = false;
  std::uint64_t size = 0;
  std::uint64_t max_size = 0;  ///< 0 if it has none
  std::uint64_t used = 0;
  /// The damaged ones that writers have ever mended on it, and that this handle's reads have
  /// rebuilt since. A count that rises foretells a failing device.
  std::uint64_t repaired_blocks = 0;
};

struct AttachOptions {
  /// What it takes, and never grows past. 0 is all of a device, or a file that grows by itself.
  std::uint64_t size = 0;
  /// Overwrite what it holds. One that is mounted or open is still refused.
  bool force = false;
  Progress progress;
};

struct PlaceOptions {
  std::vector<std::string> names;
  /// The devices that shall each have a copy of those objects. With none, they get the copies that
  /// they have lost, and with no names either, all objects do.
  std::vector<std::filesystem::path> on;
  /// After that, give the objects that are read most a copy on the fastest device.
  bool automatic = false;
  Progress progress;
};

struct PlaceReport {
  /// The objects whose places have changed.
  std::vector<std::string> placed;
  std::uint64_t bytes_moved = 0;
  /// Those that lack a copy which they should have.
  std::vector<Skipped> skipped;
  std::vector<std::string> warnings;
};

}  // namespace pmgpu
