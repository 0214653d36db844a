#include "tools/doctor/topology.hpp"

#include <fmt/core.h>
#include <linux/pci_regs.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/os/numa.hpp"
#include "base/os/sysfs.hpp"

namespace pmgpu::detail {
namespace {

using Folders = std::vector<std::filesystem::path>;

/// The PCI devices on the way to `folder`, from the root port on.
Folders pci_chain(const std::filesystem::path& folder) {
  Folders chain;
  std::filesystem::path above;
  for (const auto& part : folder) {
    above /= part;
    const std::string& name = part.native();  // like 0000:3b:00.0
    if (std::count(name.begin(), name.end(), ':') == 2 && name.find('.') == name.size() - 2) {
      chain.push_back(above);
    }
  }
  return chain;
}

PcieLink read_link(const std::filesystem::path& device, const std::string& which) {
  return {std::strtod(read_text(device / (which + "_link_speed")).c_str(), nullptr),
          static_cast<unsigned>(read_integer(device / (which + "_link_width")).value_or(0))};
}

std::size_t shared_bridges(const Folders& one, const Folders& other) {
  return std::mismatch(one.begin(), one.end(), other.begin(), other.end()).first - one.begin();
}

std::optional<bool> redirects(const std::filesystem::path& bridge) {
  const std::string config = read_text(bridge / "config");
  if (config.size() <= PCI_CFG_SPACE_SIZE) return std::nullopt;
  const auto word_at = [&](std::size_t offset) {
    std::uint32_t word = 0;
    if (offset + sizeof word <= config.size()) std::memcpy(&word, &config[offset], sizeof word);
    return word;
  };
  // The list of capabilities may be a loop.
  std::size_t at = PCI_CFG_SPACE_SIZE;
  for (int left = 512; at >= PCI_CFG_SPACE_SIZE && left > 0; --left) {
    if (PCI_EXT_CAP_ID(word_at(at)) == PCI_EXT_CAP_ID_ACS) {
      return ((word_at(at + PCI_ACS_CAP) >> 16U) & (PCI_ACS_RR | PCI_ACS_CR | PCI_ACS_EC)) != 0;
    }
    at = PCI_EXT_CAP_NEXT(word_at(at));
  }
  return false;
}

}  // namespace

std::string PcieLink::in_words() const { return fmt::format("{} GT/s x{}", gigatransfers, lanes); }

std::optional<LinkState> link_of(const std::filesystem::path& pci_device) {
  LinkState link{.now = read_link(pci_device, "current"), .most = read_link(pci_device, "max")};
  if (link.now.rate() <= 0 || link.most.rate() <= 0) return std::nullopt;
  link.upstream = link.most;
  for (const auto& bridge : pci_chain(pci_device)) {
    const PcieLink most = read_link(bridge, "max");
    if (most.rate() > 0 && most.rate() < link.upstream.rate()) link.upstream = most;
  }
  return link;
}

Route route_between(const std::filesystem::path& one, const std::filesystem::path& other) {
  if (shared_bridges(pci_chain(one), pci_chain(other)) > 0) return Route::shared_switch;
  // One socket has several root buses.
  return numa_node_of(one) == numa_node_of(other) ? Route::root_complex : Route::two_sockets;
}

std::optional<bool> acs_redirects(const std::filesystem::path& one,
                                  const std::filesystem::path& other) {
  const std::size_t shared = shared_bridges(pci_chain(one), pci_chain(other));
  std::optional<bool> any = false;
  for (const Folders& chain : {pci_chain(one), pci_chain(other)}) {
    for (std::size_t bridge = shared; bridge + 1 < chain.size(); ++bridge) {
      const auto found = redirects(chain[bridge]);
      if (found == true) return true;
      if (!found) any.reset();
    }
  }
  return any;
}

std::string iommu_mode_of(const std::filesystem::path& pci_device) {
  if (!is_present(pci_device / "iommu_group")) return "off";
  return read_text(pci_device / "iommu_group/type") == "identity" ? "passthrough" : "translating";
}

std::vector<std::filesystem::path> drives_under(const std::filesystem::path& block_folder) {
  Folders drives;
  for (const auto& disk : disks_under(block_folder)) {
    // With multipath, the disk belongs to a subsystem, which links to its controllers.
    const bool is_multipath = disk.parent_path().filename().native().starts_with("nvme-subsys");
    for (const auto& way : is_multipath ? list_folder(disk.parent_path(), "nvme") : Folders{disk}) {
      if (const Folders chain = pci_chain(resolve(way)); !chain.empty())
        drives.push_back(chain.back());
    }
  }
  std::sort(drives.begin(), drives.end());
  drives.erase(std::unique(drives.begin(), drives.end()), drives.end());
  return drives;
}

std::string raid_level_under(const std::filesystem::path& block_folder) {
  for (Folders pending{block_folder}; !pending.empty();) {
    std::filesystem::path disk = resolve(pending.back());
    pending.pop_back();
    if (disk.empty()) continue;
    if (is_present(disk / "partition")) disk = disk.parent_path();
    if (std::string level = read_text(disk / "md/level"); !level.empty()) return level;
    std::ranges::move(list_folder(disk / "slaves"), std::back_inserter(pending));
  }
  return "";
}

bool is_nvme(const std::filesystem::path& pci_device) {
  return read_integer(pci_device / "class") == 0x010802;
}

std::vector<std::filesystem::path> nvidia_gpus(const std::filesystem::path& sysfs) {
  Folders gpus;
  for (const auto& device : list_folder(sysfs / "bus/pci/devices")) {
    const bool is_display = read_integer(device / "class").value_or(0) >> 16U == 3;
    if (is_display && read_integer(device / "vendor") == 0x10de) gpus.push_back(resolve(device));
  }
  return gpus;
}

}  // namespace pmgpu::detail
