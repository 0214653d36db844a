#pragma once

// PCI Express, as sysfs shows it. Folders are resolved, so that they name every bridge above.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace pmgpu::detail {

struct PcieLink {
  double gigatransfers = 0;
  unsigned lanes = 0;

  [[nodiscard]] double rate() const { return gigatransfers * lanes; }
  /// "16 GT/s x16".
  [[nodiscard]] std::string in_words() const;
};

struct LinkState {
  PcieLink now;
  PcieLink most;
  /// The most that the slowest bridge above it can do, or `most`.
  PcieLink upstream;
};

/// Empty where it is hidden, as in many virtual machines.
std::optional<LinkState> link_of(const std::filesystem::path& pci_device);

enum class Route { shared_switch, root_complex, two_sockets };
Route route_between(const std::filesystem::path& one, const std::filesystem::path& other);

/// Whether a bridge between the two sends their traffic up to the root complex. Only root can tell.
std::optional<bool> acs_redirects(const std::filesystem::path& one,
                                  const std::filesystem::path& other);

/// "off", "passthrough" or "translating".
std::string iommu_mode_of(const std::filesystem::path& pci_device);

/// The PCI devices under a block device, through partitions, RAID sets, volumes and NVMe multipath.
std::vector<std::filesystem::path> drives_under(const std::filesystem::path& block_folder);
/// Of an md RAID set that the block device is, or lies on: like "raid0". Empty if there is none.
std::string raid_level_under(const std::filesystem::path& block_folder);
bool is_nvme(const std::filesystem::path& pci_device);

/// The NVIDIA GPUs on the bus, whether or not they have a driver.
std::vector<std::filesystem::path> nvidia_gpus(const std::filesystem::path& sysfs);

}  // namespace pmgpu::detail
