#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/sysfs.hpp"
#include "base/text.hpp"
#include "formats/decoders.hpp"
#include "tools/doctor/diagnosis.hpp"
#include "tools/doctor/topology.hpp"

namespace pmgpu::detail {
namespace {

/// Empty if the kernel's configuration is nowhere to be read.
std::optional<bool> kernel_has_p2pdma(const Survey& survey) {
  for (const std::string& place :
       {"boot/config-" + survey.kernel_release, std::string("proc/config.gz")}) {
    try {
      const auto config = decompressed(std::make_shared<FileStream>(survey.root / place));
      return config->peek(4_MiB).find("CONFIG_PCI_P2PDMA=y") != std::string_view::npos;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the other place may have it
    }
  }
  return std::nullopt;
}

bool has_nvidia_fs(const Survey& survey) {
  return is_present(survey.root / "proc/driver/nvidia-fs");
}

Finding check_kernel(const Survey& survey) {
  const std::string kernel = "Linux " + escape(survey.kernel_release);
  const auto has = kernel_has_p2pdma(survey);
  if (!has)
    return {"kernel", Level::note, kernel + " does not show whether it has CONFIG_PCI_P2PDMA"};
  if (*has) return {"kernel", Level::ok, kernel + " has CONFIG_PCI_P2PDMA"};
  return {"kernel", has_nvidia_fs(survey) ? Level::note : Level::bars_p2p,
          kernel + " lacks CONFIG_PCI_P2PDMA",
          has_nvidia_fs(survey) ? "" : "boot a kernel that has it, or install nvidia-fs"};
}

Finding check_library(const Survey& survey) {
  if (!survey.built_with_cufile) {
    return {"cufile", Level::bars_p2p, "this pmgpu was built without cuFile",
            "build it with CUDA and a cufile.h of 1.15 or later"};
  }
  if (survey.cufile_refusal.empty()) return {"cufile", Level::ok, escape(survey.cufile_library)};
  return {"cufile", Level::bars_p2p, "cuFile cannot be used: " + survey.cufile_refusal,
          "install libcufile 1.15 or later, or name it in PMGPU_CUFILE"};
}

bool settings_ask_for_p2pdma(const Survey& survey) {
  const auto settings =
      nlohmann::json::parse(read_text(survey.root / survey.cufile_settings), nullptr, false, true);
  const auto key = "/properties/use_pci_p2pdma"_json_pointer;
  return settings.is_object() && settings.contains(key) && settings.at(key) == true;
}

Finding check_direct_io(const Survey& survey) {
  if (has_nvidia_fs(survey)) return {"direct_io", Level::ok, "nvidia-fs is loaded"};
  const GpuFacts* const gpu = survey.gpu();
  if (gpu == nullptr || gpu->pci_folder.empty() || !is_present(gpu->pci_folder / "p2pmem")) {
    return {"direct_io", Level::bars_p2p,
            "nvidia-fs is not loaded, and no GPU offers P2PDMA memory",
            "load nvidia-fs, or NVIDIA's open driver with "
            "NVreg_RegistryDwords=\"RMForceStaticBar1=1;RmForceDisableIomapWC=1\""};
  }
  if (!settings_ask_for_p2pdma(survey)) {
    return {"direct_io", Level::bars_p2p,
            "the GPU offers P2PDMA memory, but cuFile is not set to use it",
            "set properties.use_pci_p2pdma to true in " +
                quote((survey.root / survey.cufile_settings).string())};
  }
  if (read_text(survey.root / "sys/module/nvme_core/parameters/multipath") == "Y") {
    return {"direct_io", Level::bars_p2p,
            "NVMe multipath is on, under which cuFile does not use P2PDMA",
            "boot with nvme_core.multipath=N"};
  }
  return {"direct_io", Level::ok, "the GPU offers P2PDMA memory, and cuFile is set to use it"};
}

Finding check_file_system(const PlaceFacts& place) {
  const std::string state =
      fmt::format("{} is on {}", quote(place.path), escape(place.file_system));
  if (place.medium == MediumKind::memory) {
    return {"file_system", place.named ? Level::warning : Level::note,
            state + ", which a reboot erases", "keep the only copy on a disk or on PMem"};
  }
  if (place.medium == MediumKind::fsdax) return {"file_system", Level::ok, state + ", with DAX"};
  if (place.file_system == "overlay") {
    return {"file_system", Level::bars_p2p,
            state + "fs, which cuFile refuses, and whose files go with their container",
            "keep the namespace on a volume or a bind mount"};
  }
  if (place.file_system == "ext4" &&
      place.mount_options.find("data=ordered") == std::string::npos) {
    return {"file_system", Level::bars_p2p, state + ", whose options do not show data=ordered",
            "mount it with -o data=ordered"};
  }
  if (place.file_system == "ext4" || place.file_system == "xfs")
    return {"file_system", Level::ok, state};
  return {"file_system", Level::bars_p2p,
          state + ", and on a local drive cuFile is direct only with ext4 and XFS",
          "keep the namespace on one of those"};
}

Finding check_udev(const Survey& survey) {
  const auto& disk = survey.place.device_folder;
  const auto records = survey.root / "run/udev/data";
  if (is_present(disk.empty() ? records : records / ('b' + read_text(disk / "dev")))) {
    return {"udev", Level::ok, "udev's records of disks are there"};
  }
  return {"udev", Level::bars_p2p,
          "udev has no record of the disk, without which cuFile refuses every file",
          "in a container, mount /run/udev from the host"};
}

}  // namespace

void check_p2p(const Survey& survey, Findings& findings) {
  const PlaceFacts& place = survey.place;
  for (const auto check : {check_kernel, check_library, check_direct_io})
    findings.push_back(check(survey));
  if (!place.file_system.empty()) findings.push_back(check_file_system(place));
  if (place.named && place.medium != MediumKind::file) return;
  findings.push_back(check_udev(survey));
  const auto drives = drives_under(place.device_folder);
  if (!std::all_of(drives.begin(), drives.end(), is_nvme)) {
    findings.push_back({"drive", Level::bars_p2p, quote(place.path) + " is not on an NVMe drive",
                        "keep the namespace on one"});
  }
}

}  // namespace pmgpu::detail
