#include <fmt/format.h>

#include "base/error.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"
#include "pmem/device_plan.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::detail {
namespace {

void add_locality(const Locality& locality, Json& json) {
  if (locality.numa_node != kAnyNode) json["numa_node"] = locality.numa_node;
  json["persistence_domain"] = locality.persistence_domain;
  json["persistent"] = locality.persistent;
}

Json to_json(const DeviceInfo& device) {
  Json json{{"dev", device.dev}, {"mode", device.mode}, {"size", device.size}};
  for (const auto& [key, value] : {std::pair{"map", device.map},
                                   {"uuid", device.uuid},
                                   {"blockdev", device.blockdev},
                                   {"chardev", device.chardev},
                                   {"path", device.node()},
                                   {"region", device.region}}) {
    if (!value.empty()) json[key] = value;
  }
  if (device.align != 0) json["align"] = device.align;
  json["state"] = device.enabled ? "enabled" : "disabled";
  if (device.badblock_count) json["badblock_count"] = *device.badblock_count;
  add_locality(device.locality, json);
  return json;
}

Json to_json(const RegionInfo& region) {
  Json json{{"dev", region.dev},
            {"size", region.size},
            {"align", region.align},
            {"available_size", region.available_size},
            {"max_available_extent", region.max_available_extent},
            {"state", region.enabled ? "enabled" : "disabled"},
            {"read_only", region.read_only},
            {"labels", region.has_labels && region.locality.persistent},
            {"dimms", region.dimms}};
  if (region.badblock_count) json["badblock_count"] = *region.badblock_count;
  add_locality(region.locality, json);
  return json;
}

Json to_json(const ModuleInfo& dimm) {
  Json json{{"dev", dimm.dev}, {"id", dimm.id}, {"health", {{"health_state", dimm.health_state}}}};
  if (dimm.shutdown_count) json["health"]["shutdown_count"] = *dimm.shutdown_count;
  for (const std::string& fault : dimm.faults) json["flag_" + fault] = true;
  return json;
}

std::string in_words(const Locality& locality) {
  std::string words = "persistence domain " + locality.persistence_domain;
  if (locality.persistence_domain == "cpu_cache") words += " (eADR)";
  if (locality.persistence_domain == "memory_controller") words += " (ADR)";
  if (!locality.persistent) words = "volatile";
  return locality.numa_node == kAnyNode
             ? words
             : fmt::format("{}, NUMA node {}", words, locality.numa_node);
}

std::string bad_sectors(std::optional<std::uint64_t> count) {
  if (!count) return ", bad sectors unknown";
  return *count == 0 ? "" : fmt::format(", {} bad sectors", *count);
}

std::string in_words(const DeviceInfo& device) {
  return fmt::format("{}: {}, {}, {}{}{}", device.dev, device.enabled ? device.node() : "disabled",
                     device.mode, format_size(device.size),
                     device.locality.persistent ? "" : ", volatile",
                     bad_sectors(device.badblock_count));
}

std::string in_words(const RegionInfo& region) {
  return fmt::format("{}: {}, {}, {}{}{}{}", region.dev, format_size(region.size),
                     region.has_labels ? format_size(region.available_size) + " free"
                                       : "no labels (it cannot be split)",
                     in_words(region.locality), region.enabled ? "" : ", disabled",
                     region.read_only ? ", read-only" : "", bad_sectors(region.badblock_count));
}

std::string in_words(const ModuleInfo& dimm) {
  return fmt::format(
      "{}: module {}, health {}{}{}{}", dimm.dev, escape(dimm.id), dimm.health_state,
      dimm.shutdown_count ? fmt::format(", {} unsafe shutdowns", *dimm.shutdown_count) : "",
      dimm.faults.empty() ? "" : ", ", fmt::join(dimm.faults, ", "));
}

}  // namespace

Report describe_inventory(const Inventory& inventory) {
  Report report{
      .json = {{"devices", Json::array()}, {"regions", Json::array()}, {"dimms", Json::array()}}};
  for (const RegionInfo& region : inventory.regions) {
    report.json["regions"].push_back(to_json(region));
    report.text += in_words(region) + '\n';
    for (const DeviceInfo& device : inventory.devices) {
      if (device.region != region.dev) continue;
      report.json["devices"].push_back(to_json(device));
      report.text += "  " + in_words(device) + '\n';
    }
  }
  for (const ModuleInfo& dimm : inventory.dimms) {
    report.json["dimms"].push_back(to_json(dimm));
    report.text += in_words(dimm) + '\n';
  }
  if (inventory.regions.empty())
    report.text += "there is no persistent memory region and no DAX device; see `pmgpu doctor`\n";
  return report;
}

Report run_device_list(const Arguments& /*args*/, const Console& /*console*/) {
  return describe_inventory(list_devices());
}

Report run_device_create(const Arguments& args, const Console& console) {
  const DeviceInfo device = create_device(args.device, console.warn);
  const std::string node = device.node();
  std::string next = "pmgpu create " + node;
  if (args.device.mode == DeviceMode::fsdax) {
    console.warn(
        "an fsdax file is never `mapped` for a GPU, since Linux cannot pin it: its arrays are "
        "copied (`staged`). A devdax device is mapped");
    next = fmt::format("mkfs.ext4 -b 4096 {0} && mount -o dax {0} FOLDER", node);
  }
  if (!device.locality.persistent)
    console.warn(node + " is volatile memory, and will not survive a reboot");
  return {.json = {{"devices", Json::array({to_json(device)})}},
          .text = fmt::format("created {}\nnext: {}\n", in_words(device), next)};
}

Report run_device_destroy(const Arguments& args, const Console& console) {
  if (!args.force) {
    fail(Errc::invalid_argument, "this would destroy all data on {}; pass --force to do so",
         in_words(find_device(list_devices(), args.name)));
  }
  const DeviceInfo device = destroy_device(args.name, console.warn);
  return {.json = {{"destroyed", device.dev}, {"devices", Json::array({to_json(device)})}},
          .text = fmt::format("destroyed {}\n", in_words(device))};
}

}  // namespace pmgpu::detail
