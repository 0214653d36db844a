#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>

#include "base/os/sysfs.hpp"
#include "base/text.hpp"
#include "formats/files/decoders.hpp"
#include "nvme/volatility.hpp"
#include "pmgpu/error.hpp"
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

enum class NvidiaFs { absent, lacks_driver, may_serve, serves };

/// It reaches a drive only through an NVMe driver that was patched to export a hook.
NvidiaFs state_of_nvidia_fs(const Survey& survey) {
  if (!is_present(survey.root / "proc/driver/nvidia-fs")) return NvidiaFs::absent;
  std::ifstream symbols(survey.root / "proc/kallsyms");
  bool any = false;
  for (std::string line; std::getline(symbols, line); any = true) {
    // Like "0000000000000000 t nvme_v1_register_nvfs_dma_ops [nvme]".
    const std::size_t name = line.find(" nvme_");
    if (line.find("_register_nvfs_dma_ops", name) != std::string::npos) return NvidiaFs::serves;
  }
  return any ? NvidiaFs::lacks_driver : NvidiaFs::may_serve;
}

Finding check_kernel(const Survey& survey, NvidiaFs nvidia_fs) {
  const std::string kernel = "Linux " + escape(survey.kernel_release);
  const auto has = kernel_has_p2pdma(survey);
  if (!has)
    return {"kernel", Level::note, kernel + " does not show whether it has CONFIG_PCI_P2PDMA"};
  if (*has) return {"kernel", Level::ok, kernel + " has CONFIG_PCI_P2PDMA"};
  const std::string state = kernel + " lacks CONFIG_PCI_P2PDMA";
  if (nvidia_fs >= NvidiaFs::may_serve) return {"kernel", Level::note, state};
  return {"kernel", Level::bars_p2p, state,
          "boot a kernel that has it, or use nvidia-fs with a patched NVMe driver"};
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

/// The keys of cufile.json that P2PDMA needs, and that are not true.
std::vector<std::string> missing_settings(const Survey& survey) {
  std::vector<std::string> keys{"properties.use_pci_p2pdma"};
  if (survey.cufile_version >= 1160) keys.emplace_back("block.nvme.use_pci_p2pdma");
  const auto settings =
      nlohmann::json::parse(read_text(survey.root / survey.cufile_settings), nullptr, false, true);
  std::erase_if(keys, [&](std::string key) {
    std::replace(key.begin(), key.end(), '.', '/');
    const nlohmann::json::json_pointer place('/' + key);
    return settings.is_object() && settings.contains(place) && settings.at(place) == true;
  });
  return keys;
}

Finding check_p2pdma(const Survey& survey) {
  const GpuFacts* const gpu = survey.gpu();
  if (gpu == nullptr || gpu->pci_folder.empty() || !is_present(gpu->pci_folder / "p2pmem")) {
    return {"direct_io", Level::bars_p2p, "no GPU offers P2PDMA memory",
            "load NVIDIA's open driver with "
            "NVreg_RegistryDwords=\"RMForceStaticBar1=1;RmForceDisableIomapWC=1\""};
  }
  if (const auto keys = missing_settings(survey); !keys.empty()) {
    return {"direct_io", Level::bars_p2p,
            "the GPU offers P2PDMA memory, but cuFile is not set to use it",
            fmt::format("set {} to true in {}", fmt::join(keys, " and "),
                        quote((survey.root / survey.cufile_settings).string()))};
  }
  if (read_text(survey.root / "sys/module/nvme_core/parameters/multipath") == "Y") {
    return {"direct_io", Level::bars_p2p,
            "NVMe multipath is on, under which cuFile does not use P2PDMA",
            "boot with nvme_core.multipath=N"};
  }
  return {"direct_io", Level::ok, "the GPU offers P2PDMA memory, and cuFile is set to use it"};
}

Finding check_direct_io(const Survey& survey, NvidiaFs nvidia_fs) {
  if (nvidia_fs == NvidiaFs::serves) {
    return {"direct_io", Level::ok, "nvidia-fs is loaded, and the NVMe driver is patched for it"};
  }
  Finding p2pdma = check_p2pdma(survey);
  if (p2pdma.level == Level::ok) return p2pdma;
  const std::string driver = "the patched NVMe driver of MLNX_OFED or DOCA";
  if (nvidia_fs == NvidiaFs::may_serve) {
    return {"direct_io", Level::note,
            "nvidia-fs is loaded; it needs " + driver +
                ", and /proc/kallsyms does not show whether that is"};
  }
  const bool is_absent = nvidia_fs == NvidiaFs::absent;
  return {
      "direct_io", Level::bars_p2p,
      fmt::format(
          "{}, and {}",
          is_absent ? "nvidia-fs is not loaded" : "the NVMe driver is not patched for nvidia-fs",
          p2pdma.detail),
      fmt::format("{}, or load {}{}", p2pdma.remedy, is_absent ? "nvidia-fs and " : "", driver)};
}

Finding check_file_system(const PlaceFacts& place) {
  const std::string state = fmt::format("{} is on {}", quote(place.path), escape(place.mount.type));
  if (place.medium == MediumKind::memory || is_volatile_disk(place.mount, place.device_folder)) {
    if (place.holds_second_copies)
      return {"file_system", Level::ok, state + ", and holds only second copies"};
    return {"file_system", place.named ? Level::warning : Level::note,
            state + ", where nothing is sure to outlast a reboot",
            "keep the only copy on a disk or on PMem"};
  }
  if (place.medium == MediumKind::fsdax) return {"file_system", Level::ok, state + ", with DAX"};
  if (place.mount.type == "overlay") {
    return {"file_system", Level::bars_p2p,
            state + "fs, which cuFile refuses, and whose files go with their container",
            "keep the namespace on a volume or a bind mount"};
  }
  if (place.mount.type == "ext4" && !place.mount.has("data=ordered")) {
    return {"file_system", Level::bars_p2p, state + ", whose options do not show data=ordered",
            "mount it with -o data=ordered"};
  }
  if (place.mount.type == "ext4" || place.mount.type == "xfs")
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

/// NVIDIA offers P2PDMA only for a single local drive; its own module reaches more.
Finding past_p2pdma(const std::string& topic, const std::string& state, NvidiaFs nvidia_fs,
                    const std::string& remedy) {
  const std::string detail = state + ", with which cuFile uses no P2PDMA";
  if (nvidia_fs >= NvidiaFs::may_serve)
    return {topic, Level::note, detail + "; nvidia-fs may serve a file there"};
  return {topic, Level::bars_p2p, detail, remedy};
}

void check_layers(const PlaceFacts& place, NvidiaFs nvidia_fs, Findings& findings) {
  const std::string subject = quote(place.path);
  if (const std::string level = raid_level_under(place.device_folder); !level.empty()) {
    findings.push_back(
        past_p2pdma("raid", fmt::format("{} is on an md {} set", subject, escape(level)), nvidia_fs,
                    "load nvidia-fs, or keep a file on each drive and `pmgpu attach` those"));
  }
  for (const auto& disk : disks_under(place.device_folder)) {
    const std::string transport = fabric_of(disk);
    if (transport.empty()) continue;
    const bool is_rdma = transport == "rdma";
    findings.push_back(
        past_p2pdma("fabric", fmt::format("{} is on NVMe-oF over {}", subject, transport),
                    is_rdma ? nvidia_fs : NvidiaFs::absent,
                    is_rdma ? "load nvidia-fs and the patched NVMe driver of MLNX_OFED or DOCA"
                            : "attach the drive over RDMA and load nvidia-fs, or use a local one"));
    return;
  }
}

}  // namespace

void check_p2p(const Survey& survey, Findings& findings) {
  const PlaceFacts& place = survey.place;
  const NvidiaFs nvidia_fs = state_of_nvidia_fs(survey);
  findings.insert(findings.end(), {check_kernel(survey, nvidia_fs), check_library(survey),
                                   check_direct_io(survey, nvidia_fs)});
  if (!place.is_device() && !place.mount.type.empty()) findings.push_back(check_file_system(place));
  check_layers(place, nvidia_fs, findings);
  if (place.named && place.medium != MediumKind::file) return;
  findings.push_back(check_udev(survey));
  const auto drives = drives_under(place.device_folder);
  if (!std::all_of(drives.begin(), drives.end(), is_nvme)) {
    findings.push_back({"drive", Level::bars_p2p, quote(place.path) + " is not on an NVMe drive",
                        "keep the namespace on one"});
  }
}

}  // namespace pmgpu::detail
