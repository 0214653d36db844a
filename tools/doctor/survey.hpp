#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <pmgpu/devices.hpp>
#include <pmgpu/medium.hpp>
#include <pmgpu/path.hpp>

#include "base/os/mounts.hpp"
#include "pmem/devices.hpp"

namespace pmgpu::detail {

struct GpuFacts {
  /// CUDA's number; empty for one that CUDA does not show.
  std::optional<int> index;
  std::string name;
  std::string pci_address;
  /// Empty where sysfs hides it.
  std::filesystem::path pci_folder;
  std::uint64_t memory = 0;
};

/// Where a namespace is, or would be.
struct PlaceFacts {
  std::string path;
  /// False for the current folder, which stands in when no path is given.
  bool named = false;
  MediumKind medium = MediumKind::file;
  /// Why this user cannot open it.
  std::string refusal;
  /// Why no path is tried on it.
  std::string untried = "it is not a namespace";
  /// For a device, that of its node.
  Mount mount;
  /// The DAX or block device that holds it, in sysfs.
  std::filesystem::path device_folder;
  /// Of its namespace, if that has several.
  std::vector<NamespaceDevice> devices;
  bool holds_second_copies = false;

  [[nodiscard]] bool is_device() const {
    return medium == MediumKind::block || medium == MediumKind::devdax;
  }
};

struct Trial {
  bool worked = false;
  /// The means, or the reason.
  std::string outcome;
};

/// What only this process can ask of the machine. The rest is read from files under `root`, so a
/// test can pass a recorded tree.
struct Survey {
  std::filesystem::path root = "/";
  std::string kernel_release;

  std::vector<GpuFacts> gpus;
  int chosen_gpu = 0;
  /// Empty if the chosen one can be used.
  std::string why_no_gpu;
  /// Both like 13000; 0 if there is none.
  int cuda_of_driver = 0;
  int cuda_of_build = 0;

  bool built_with_cufile = false;
  std::string cufile_library;
  std::string cufile_refusal;
  /// Like 1150 for 1.15; 0 if it does not tell.
  int cufile_version = 0;
  std::filesystem::path cufile_settings = "etc/cufile.json";

  std::string uring_refusal;
  std::optional<std::uint64_t> memlock_limit;
  std::optional<std::uint64_t> shm_size;
  bool granularity_is_forced = false;
  bool single_host = false;

  Inventory inventory;
  /// The DAX devices that this user may write, and the others.
  std::vector<std::string> usable_dax_nodes;
  std::vector<std::string> closed_dax_nodes;

  PlaceFacts place;
  /// The paths that were tried on the place.
  std::map<Path, Trial> trials;

  [[nodiscard]] bool on_gpu() const { return why_no_gpu.empty(); }
  /// The chosen one, or else the first on the bus; null if there is none.
  [[nodiscard]] const GpuFacts* gpu() const {
    for (const GpuFacts& each : gpus) {
      if (each.index == chosen_gpu) return &each;
    }
    return gpus.empty() ? nullptr : gpus.data();
  }
};

/// It only reads. `path` may be empty, a namespace, a device, a folder, or a file that is to be.
Survey survey_machine(const std::string& path, std::optional<int> gpu);

}  // namespace pmgpu::detail
