#include <uuid/uuid.h>

#include <algorithm>
#include <array>
#include <climits>
#include <numeric>

#include "base/os/sysfs.hpp"
#include "base/sizes.hpp"
#include "pmem/devices.hpp"
#include "pmem/ndctl_bus.hpp"
#include "pmem/nvdimm_health.hpp"

namespace pmgpu::detail {
namespace {

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

/// The libraries return the largest number for what they cannot read.
std::uint64_t or_zero(std::uint64_t number) { return number == ULLONG_MAX ? 0 : number; }

template <class Object>
std::string uuid_of(Object* object, void (*get)(Object*, unsigned char*)) {
  std::array<unsigned char, sizeof(uuid_t)> uuid{};
  get(object, uuid.data());
  std::array<char, UUID_STR_LEN> text{};
  if (uuid_is_null(uuid.data()) == 0) uuid_unparse_lower(uuid.data(), text.data());
  return text.data();
}

template <class Object>
std::uint64_t bad_sectors_of(Object* object, badblock* (*first)(Object*),
                             badblock* (*next)(Object*)) {
  std::uint64_t sectors = 0;
  for (const badblock* bad = first(object); bad != nullptr; bad = next(object)) sectors += bad->len;
  return sectors;
}

std::string health_of(ndctl_dimm* dimm) {
  const std::unique_ptr<ndctl_cmd, decltype(&ndctl_cmd_unref)> smart(ndctl_dimm_cmd_new_smart(dimm),
                                                                     ndctl_cmd_unref);
  if (!smart || ndctl_cmd_submit_xlat(smart.get()) < 0 ||
      (ndctl_cmd_smart_get_flags(smart.get()) & ND_SMART_HEALTH_VALID) == 0) {
    return "unknown";
  }
  const unsigned health = ndctl_cmd_smart_get_health(smart.get());
  if ((health & ND_SMART_FATAL_HEALTH) != 0) return "fatal";
  if ((health & ND_SMART_CRITICAL_HEALTH) != 0) return "critical";
  return (health & ND_SMART_NON_CRITICAL_HEALTH) != 0 ? "non-critical" : "ok";
}

ModuleInfo describe(ndctl_dimm* dimm) {
  ModuleInfo info{.dev = ndctl_dimm_get_devname(dimm),
                  .id = text_of(ndctl_dimm_get_unique_id(dimm)),
                  .health_state = health_of(dimm)};
  if (const auto count = ndctl_dimm_get_dirty_shutdown(dimm); count >= 0)
    info.shutdown_count = count;
  for (const auto& [name, holds] : {std::pair{"failed_map", &ndctl_dimm_failed_map},
                                    {"failed_save", &ndctl_dimm_failed_save},
                                    {"failed_arm", &ndctl_dimm_failed_arm},
                                    {"failed_restore", &ndctl_dimm_failed_restore},
                                    {"failed_flush", &ndctl_dimm_failed_flush},
                                    {"locked", &ndctl_dimm_locked}}) {
    if (holds(dimm) > 0) info.faults.emplace_back(name);
  }
  return info;
}

std::string domain_of(ndctl_region* region) {
  switch (ndctl_region_get_persistence_domain(region)) {
    case PERSISTENCE_CPU_CACHE:
      return "cpu_cache";
    case PERSISTENCE_MEM_CTRL:
      return "memory_controller";
    case PERSISTENCE_NONE:
      return "none";
    default:
      return "unknown";
  }
}

/// A size must suit the region, and give each module whole huge pages.
std::uint64_t size_unit_of(ndctl_region* region) {
  ndctl_dax* const seed = ndctl_region_get_dax_seed(region);
  const std::uint64_t page = seed != nullptr ? or_zero(ndctl_dax_get_align(seed)) : 2_MiB;
  const std::uint64_t stripe = page * std::max(ndctl_region_get_interleave_ways(region), 1U);
  return std::lcm(std::max(stripe, kBlockBytes),
                  std::max(or_zero(ndctl_region_get_align(region)), kBlockBytes));
}

RegionInfo describe(ndctl_region* region) {
  const std::uint64_t available = or_zero(ndctl_region_get_available_size(region));
  RegionInfo info{.dev = ndctl_region_get_devname(region),
                  .size = ndctl_region_get_size(region),
                  .available_size = available,
                  .max_available_extent = std::min<std::uint64_t>(
                      ndctl_region_get_max_available_extent(region), available),
                  .align = size_unit_of(region),
                  .enabled = ndctl_region_is_enabled(region) != 0,
                  .read_only = ndctl_region_get_ro(region) > 0,
                  .has_labels = has_labels(region),
                  .badblock_count = bad_sectors_of(region, ndctl_region_get_first_badblock,
                                                   ndctl_region_get_next_badblock),
                  .locality = {.numa_node = ndctl_region_get_numa_node(region),
                               .persistence_domain = domain_of(region)}};
  if (!lists_bad_blocks(text_of(ndctl_bus_get_provider(ndctl_region_get_bus(region))))) {
    info.badblock_count.reset();
  }
  for (ndctl_dimm* const dimm : dimms_of(region))
    info.dimms.emplace_back(ndctl_dimm_get_devname(dimm));
  return info;
}

void describe_dax(daxctl_dev* device, DeviceInfo& info) {
  info.chardev = daxctl_dev_get_devname(device);
  info.size = daxctl_dev_get_size(device);
  info.enabled = daxctl_dev_is_enabled(device) != 0;
  const auto driver = resolve("/sys/bus/dax/devices/" + info.chardev + "/driver").filename();
  info.mode = driver == "kmem" ? "system-ram" : "devdax";
}

std::string map_of(ndctl_pfn_loc location) { return location == NDCTL_PFN_LOC_RAM ? "mem" : "dev"; }

DeviceInfo describe(ndctl_namespace* device, const RegionInfo& region) {
  DeviceInfo info{.dev = ndctl_namespace_get_devname(device),
                  .size = ndctl_namespace_get_size(device),
                  .uuid = uuid_of(device, ndctl_namespace_get_uuid),
                  .region = region.dev,
                  .enabled = ndctl_namespace_is_active(device),
                  .locality = region.locality};
  if (ndctl_dax* const dax = ndctl_namespace_get_dax(device)) {
    info.mode = "devdax";
    info.map = map_of(ndctl_dax_get_location(dax));
    info.align = ndctl_dax_get_align(dax);
    info.uuid = uuid_of(dax, ndctl_dax_get_uuid);
    if (daxctl_dev* const node = dax_device_of(device)) describe_dax(node, info);
  } else if (ndctl_pfn* const pfn = ndctl_namespace_get_pfn(device)) {
    info.mode = "fsdax";
    info.map = map_of(ndctl_pfn_get_location(pfn));
    info.align = ndctl_pfn_get_align(pfn);
    info.uuid = uuid_of(pfn, ndctl_pfn_get_uuid);
    if (info.enabled) info.size = ndctl_pfn_get_size(pfn);
    if (info.enabled) info.blockdev = text_of(ndctl_pfn_get_block_device(pfn));
  } else if (ndctl_btt* const btt = ndctl_namespace_get_btt(device)) {
    info.mode = "sector";
    info.uuid = uuid_of(btt, ndctl_btt_get_uuid);
    if (info.enabled) info.size = ndctl_btt_get_size(btt);
    if (info.enabled) info.blockdev = text_of(ndctl_btt_get_block_device(btt));
  } else {
    info.mode = ndctl_namespace_get_mode(device) == NDCTL_NS_MODE_FSDAX ? "fsdax" : "raw";
    if (info.enabled) info.blockdev = text_of(ndctl_namespace_get_block_device(device));
  }
  if (!region.badblock_count) return info;
  if (!info.blockdev.empty()) {
    info.badblock_count = bad_sectors_of(device, ndctl_namespace_get_first_badblock,
                                         ndctl_namespace_get_next_badblock);
  } else if (region.badblock_count == 0U) {
    info.badblock_count = 0;
  } else if (!info.chardev.empty()) {
    const auto lost = bad_sectors_of_dax(resolve("/sys/bus/dax/devices/" + info.chardev));
    if (lost) info.badblock_count = total_bytes(*lost) / 512;
  }
  return info;
}

void add_volatile(daxctl_region* region, Inventory& inventory) {
  const std::uint64_t available = or_zero(daxctl_region_get_available_size(region));
  RegionInfo info{.dev = daxctl_region_get_devname(region),
                  .size = or_zero(daxctl_region_get_size(region)),
                  .available_size = available,
                  .max_available_extent = available,
                  .align = or_zero(daxctl_region_get_align(region)),
                  .badblock_count = std::nullopt,
                  .locality = {.persistent = false}};
  for (daxctl_dev* const device : devices_of(region)) {
    info.locality.numa_node = daxctl_dev_get_target_node(device);
    DeviceInfo found{.dev = daxctl_dev_get_devname(device),
                     .align = daxctl_dev_get_align(device),
                     .region = info.dev,
                     .locality = info.locality};
    describe_dax(device, found);
    if (found.size > 0) inventory.devices.push_back(std::move(found));
  }
  inventory.regions.push_back(std::move(info));
}

template <class Info>
void sort_by_name(std::vector<Info>& all) {
  std::sort(all.begin(), all.end(), [](const Info& left, const Info& right) {
    return std::pair(left.dev.size(), left.dev) < std::pair(right.dev.size(), right.dev);
  });
}

}  // namespace

Inventory list_devices() {
  const NdctlBus bus;
  Inventory inventory;
  for (ndctl_dimm* const dimm : bus.dimms()) inventory.dimms.push_back(describe(dimm));
  for (ndctl_region* const region : bus.regions()) {
    const RegionInfo& info = inventory.regions.emplace_back(describe(region));
    for (ndctl_namespace* const device : devices_of(region)) {
      // The kernel keeps an empty one ready for the next.
      if (ndctl_namespace_get_size(device) > 0) inventory.devices.push_back(describe(device, info));
    }
  }
  for (daxctl_region* const region : bus.volatile_regions()) add_volatile(region, inventory);
  sort_by_name(inventory.dimms);
  sort_by_name(inventory.regions);
  sort_by_name(inventory.devices);
  return inventory;
}

}  // namespace pmgpu::detail
