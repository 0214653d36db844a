#include <fmt/core.h>

#include "base/os/sysfs.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "tools/doctor/diagnosis.hpp"
#include "tools/doctor/topology.hpp"

namespace pmgpu::detail {
namespace {

std::string cuda_release(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

Finding check_gpu(const Survey& survey) {
  const GpuFacts* const gpu = survey.gpu();
  if (survey.on_gpu() && gpu != nullptr) {
    const std::string driver = read_text(survey.root / "sys/module/nvidia/version");
    return {"gpu", Level::ok,
            fmt::format("GPU {} is an {} with {}; its driver{}{} runs CUDA {}", survey.chosen_gpu,
                        escape(gpu->name), format_size(gpu->memory), driver.empty() ? "" : " ",
                        escape(driver), cuda_release(survey.cuda_of_driver))};
  }
  Finding finding{"gpu", gpu != nullptr ? Level::warning : Level::note, survey.why_no_gpu};
  if (gpu == nullptr) {
    finding.remedy =
        "commands run on the CPU without one. A container needs the GPU passed in, as by `docker "
        "run --gpus "
        "all`";
  } else if (survey.cuda_of_build == 0) {
    finding.remedy = "install the CUDA toolkit, 12.0 or later, and build pmgpu again";
  } else if (survey.cuda_of_driver == 0) {
    finding.remedy = "install NVIDIA's driver, or pass the GPU into this container";
  } else if (survey.cuda_of_driver / 1000 < survey.cuda_of_build / 1000) {
    finding.remedy = fmt::format(
        "the driver runs CUDA {} and this build needs {}: update the driver, or build with the "
        "older toolkit",
        cuda_release(survey.cuda_of_driver), cuda_release(survey.cuda_of_build));
  } else {
    finding.remedy =
        "see `nvidia-smi` and CUDA_VISIBLE_DEVICES; the `release` preset builds for more kinds of "
        "GPU";
  }
  return finding;
}

Finding check_link(const std::string& topic, const std::filesystem::path& device) {
  const auto link = link_of(device);
  if (!link) return {topic, Level::note, "the PCIe link is not shown, as in some virtual machines"};
  const std::string state =
      fmt::format("{} runs at {}", device.filename().native(), link->now.in_words());
  if (link->upstream.rate() < link->most.rate()) {
    return {topic, Level::warning,
            fmt::format("{}; it can do {}, but a bridge above it only {}", state,
                        link->most.in_words(), link->upstream.in_words()),
            "move the card to a faster slot"};
  }
  if (link->now.lanes < link->most.lanes) {
    return {topic, Level::warning,
            fmt::format("{}, with fewer than its {} lanes", state, link->most.lanes),
            "reseat the card, or look at how the firmware splits the slot's lanes"};
  }
  if (link->now.rate() < link->most.rate()) {
    return {topic, Level::note, fmt::format("{}, and can do {}", state, link->most.in_words()),
            "an idle card slows its link; look again under load"};
  }
  return {topic, Level::ok, state};
}

int node_of_place(const PlaceFacts& place) {
  const auto drives = drives_under(place.device_folder);
  if (!drives.empty()) return numa_node_of(drives.front());
  for (auto folder = place.device_folder; folder.has_relative_path();
       folder = folder.parent_path()) {
    if (is_present(folder / "numa_node")) return numa_node_of(folder);
  }
  return kAnyNode;
}

Finding check_numa(const Survey& survey) {
  if (list_folder(survey.root / "sys/devices/system/node", "node").size() < 2) {
    return {"numa", Level::ok, "the machine has one NUMA node"};
  }
  const auto node_of = [](const GpuFacts* gpu) {
    return gpu == nullptr || gpu->pci_folder.empty() ? kAnyNode : numa_node_of(gpu->pci_folder);
  };
  const auto in_words = [](int node) {
    return node == kAnyNode ? "no known node" : fmt::format("node {}", node);
  };
  const int gpu = node_of(survey.gpu());
  const int medium = node_of_place(survey.place);
  Finding finding{"numa", Level::ok,
                  fmt::format("the GPU is on {}, and {} on {}", in_words(gpu),
                              quote(survey.place.path), in_words(medium))};
  if (gpu == kAnyNode || medium == kAnyNode) finding.level = Level::note;
  if (finding.level == Level::note || gpu == medium) return finding;
  finding.level = Level::warning;
  finding.detail += ", so all data crosses between sockets";
  finding.remedy = fmt::format("keep the namespace on a device of node {}", gpu);
  for (const GpuFacts& other : survey.gpus) {
    if (other.index && node_of(&other) == medium)
      finding.remedy = fmt::format("use --gpu {}", *other.index);
  }
  return finding;
}

Finding check_route(const std::filesystem::path& gpu, const std::filesystem::path& drive) {
  const std::string both = "the GPU and the drive " + drive.filename().native();
  const Route route = route_between(gpu, drive);
  if (route != Route::shared_switch) {
    return {
        "route", Level::note,
        route == Route::root_complex
            ? both +
                  " share no switch, so p2p crosses the root complex, which Linux allows on "
                  "AMD Zen and some Intel CPUs"
            : both + " are on different sockets or NUMA nodes, across which p2p is slow or refused",
        "put both under one PCIe switch"};
  }
  const auto redirected = acs_redirects(gpu, drive);
  if (!redirected) {
    return {"route", Level::ok,
            both + " share a switch; only root can see whether ACS redirects there"};
  }
  if (!*redirected) return {"route", Level::ok, both + " share a switch"};
  return {"route", Level::note,
          both + " share a switch, but ACS sends their traffic through the root complex",
          "the boot option pci=disable_acs_redir= lifts that, at the cost of isolation between "
          "devices"};
}

Finding check_iommu(const Survey& survey) {
  const GpuFacts* const gpu = survey.gpu();
  if (gpu == nullptr || gpu->pci_folder.empty()) {
    return {"iommu", Level::ok,
            list_folder(survey.root / "sys/class/iommu").empty() ? "the IOMMU is off"
                                                                 : "the IOMMU is on"};
  }
  const std::string mode = iommu_mode_of(gpu->pci_folder);
  if (mode != "translating")
    return {"iommu", Level::ok, "the GPU's IOMMU is " + (mode == "off" ? mode : "in passthrough")};
  return {"iommu", Level::note,
          "the IOMMU translates the GPU's addresses, which NVIDIA advises against for p2p on x86",
          "boot with iommu=pt, at the cost of isolation between devices"};
}

}  // namespace

void check_bus(const Survey& survey, Findings& findings) {
  const GpuFacts* const gpu = survey.gpu();
  findings.push_back(check_gpu(survey));
  if (gpu != nullptr) findings.push_back(check_link("gpu_link", gpu->pci_folder));
  findings.push_back(check_numa(survey));
  for (const auto& drive : drives_under(survey.place.device_folder)) {
    if (!is_nvme(drive)) continue;
    findings.push_back(check_link("drive_link", drive));
    if (gpu != nullptr && !gpu->pci_folder.empty())
      findings.push_back(check_route(gpu->pci_folder, drive));
  }
  findings.push_back(check_iommu(survey));
}

}  // namespace pmgpu::detail
