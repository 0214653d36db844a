#include <fmt/format.h>

#include <algorithm>

#include "base/os/sysfs.hpp"
#include "tools/doctor/diagnosis.hpp"

namespace pmgpu::detail {
namespace {

/// In Memory Mode, DRAM is a cache in front of the modules, which the firmware reports.
bool has_memory_side_cache(const Survey& survey) {
  const auto nodes = list_folder(survey.root / "sys/devices/system/node", "node");
  return std::any_of(nodes.begin(), nodes.end(), [](const auto& node) {
    return is_present(node / "memory_side_cache/index1");
  });
}

void check_modules(const Survey& survey, Findings& findings) {
  std::vector<std::string> unused;
  bool any_fault = false;
  for (const ModuleInfo& dimm : survey.inventory.dimms) {
    const auto& regions = survey.inventory.regions;
    const bool is_used = std::any_of(regions.begin(), regions.end(), [&](const RegionInfo& region) {
      return std::find(region.dimms.begin(), region.dimms.end(), dimm.dev) != region.dimms.end();
    });
    std::vector<std::string> faults = dimm.faults;
    if (dimm.health_state != "ok" && dimm.health_state != "unknown")
      faults.push_back("health " + dimm.health_state);
    if (!faults.empty()) {
      any_fault = true;
      findings.push_back({"modules", Level::warning,
                          fmt::format("{} reports {}", dimm.dev, fmt::join(faults, ", ")),
                          "copy its namespaces elsewhere, and see `ndctl list -DH`"});
    }
    if (!is_used) unused.push_back(dimm.dev);
  }
  const bool cached = has_memory_side_cache(survey);
  const std::string to_app_direct =
      "`ipmctl create -goal PersistentMemoryType=AppDirect` and a reboot, which erases the modules";
  const std::string state = fmt::format("no persistent region uses {}", fmt::join(unused, ", "));
  if (!unused.empty() && (any_fault || !cached)) {
    findings.push_back({"memory_mode", Level::warning,
                        state + ": a module of their set is missing or faulty, or they are in "
                                "Memory Mode or were never set up",
                        "see `ipmctl show -region`, or `cxl list` for CXL, before any change: an "
                        "incomplete set still holds its data"});
  } else if (!unused.empty()) {
    findings.push_back({"memory_mode", Level::warning,
                        state + ": they are in Memory Mode, which is volatile", to_app_direct});
  } else if (cached) {
    findings.push_back({"memory_mode", Level::note,
                        "main memory has a cache in front of it, as when modules are wholly or "
                        "partly in Memory Mode, which is volatile",
                        "if the machine has Optane modules, `ipmctl show -memoryresources` tells"});
  }
}

Finding check_region(const RegionInfo& region) {
  const std::string state = fmt::format("{} has {}", region.dev, format_size(region.size));
  const std::string& domain = region.locality.persistence_domain;
  if (!region.locality.persistent)
    return {"region", Level::note, state + " of volatile memory, which a reboot erases"};
  if (!region.enabled) {
    return {"region", Level::warning, state + ", and is disabled",
            "`ndctl enable-region " + region.dev + '`'};
  }
  if (region.read_only) {
    return {"region", Level::warning,
            state + ", and is read-only, as when its modules cannot save their data",
            "copy its namespaces elsewhere"};
  }
  if (region.badblock_count > 0U) {
    return {"region", Level::warning,
            fmt::format("{}, with {} bad sectors", state, region.badblock_count.value_or(0)),
            "`pmgpu check` names the arrays that they hit"};
  }
  if (domain == "cpu_cache") return {"region", Level::ok, state + ", with eADR"};
  if (domain == "memory_controller") return {"region", Level::ok, state + ", with ADR"};
  return {"region", Level::warning,
          state + ", but the firmware does not promise that flushed writes survive a power cut",
          "turn on ADR in the firmware; memory that was set aside with memmap= is not persistent"};
}

Finding check_dax(const Survey& survey) {
  if (!survey.closed_dax_nodes.empty()) {
    return {
        "dax", Level::warning,
        fmt::format("this user cannot open {} for writing",
                    fmt::join(survey.closed_dax_nodes, ", ")),
        R"(add a udev rule such as SUBSYSTEM=="dax", GROUP="disk", MODE="0660", and join that group; a container needs --device)"};
  }
  std::vector<std::string> others;
  others.reserve(survey.inventory.devices.size());
  for (const DeviceInfo& device : survey.inventory.devices) {
    others.push_back(fmt::format("{} ({})", device.dev, device.enabled ? device.mode : "disabled"));
  }
  const std::vector<std::string>& ready = survey.usable_dax_nodes;
  if (!ready.empty())
    return {"dax", Level::ok, fmt::format("this user may use {}", fmt::join(ready, ", "))};
  if (survey.inventory.regions.empty()) {
    return {"dax", Level::note,
            "there is no persistent memory and no DAX device; files serve in their place"};
  }
  return {"dax", Level::note,
          fmt::format("there is no devdax device, which alone a GPU can map{}{}",
                      others.empty() ? "" : ", only ", fmt::join(others, ", ")),
          "`pmgpu device create`"};
}

}  // namespace

void check_pmem(const Survey& survey, Findings& findings) {
  check_modules(survey, findings);
  for (const RegionInfo& region : survey.inventory.regions) {
    findings.push_back(check_region(region));
    if (region.badblock_count || !region.locality.persistent) continue;
    findings.push_back({"bad_blocks", Level::note,
                        "it is unknown whether " + region.dev +
                            " has bad blocks: Linux lists none "
                            "for CXL, and touching one raises SIGBUS",
                        "`cxl list --media-errors` asks the modules"});
  }
  findings.push_back(check_dax(survey));
  if (survey.granularity_is_forced) {
    findings.push_back({"granularity", Level::warning,
                        "PMEM2_FORCE_GRANULARITY overrides how writes are made durable",
                        "unset it, other than for tests"});
  }
}

}  // namespace pmgpu::detail
