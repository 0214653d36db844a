#include "pmem/device_plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/os/sysfs.hpp"
#include "base/sizes.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kSmallestNvdimmDevice = 16_MiB;

template <class Info>
std::string names_of(const std::vector<Info>& all) {
  std::string names;
  for (const Info& info : all) names += (names.empty() ? "" : ", ") + info.dev;
  return names.empty() ? "none" : names;
}

/// A region without labels has room as long as nothing was made of its one device.
std::uint64_t room_in(const Inventory& inventory, const RegionInfo& region) {
  if (region.has_labels) return region.max_available_extent;
  const auto is_made = [&](const DeviceInfo& device) {
    return device.region == region.dev && (!device.map.empty() || device.mode == "sector");
  };
  return std::any_of(inventory.devices.begin(), inventory.devices.end(), is_made) ? 0 : region.size;
}

void require_changeable(const RegionInfo& region) {
  if (!region.enabled) {
    fail(Errc::io, "{0} is disabled; `ndctl enable-region {0}` enables it", region.dev);
  }
  if (region.read_only) {
    fail(Errc::read_only,
         "{} is read-only, as when its modules cannot save their data; see `pmgpu device list`",
         region.dev);
  }
}

/// A module has one set of labels, and new ones would hide a region that lives without them.
void require_own_modules(const Inventory& inventory, const RegionInfo& region) {
  for (const RegionInfo& other : inventory.regions) {
    const auto shared = std::find_first_of(region.dimms.begin(), region.dimms.end(),
                                           other.dimms.begin(), other.dimms.end());
    if (other.dev == region.dev || shared == region.dimms.end()) continue;
    fail(Errc::already_exists,
         "{} shares {} with {}, whose data new labels would hide; --force would do so", region.dev,
         *shared, other.dev);
  }
}

void require_splittable(const RegionInfo& region, const DeviceRequest& request) {
  const bool splits = request.size != 0 && request.size != region.size;
  if (region.has_labels || !(splits || request.init_labels)) return;
  if (region.dimms.empty()) {
    fail(
        Errc::invalid_argument,
        "{} has no modules that could hold labels, so it is one device of {}; leave out --size and "
        "--init-labels",
        region.dev, format_size(region.size));
  }
  if (request.init_labels) return;
  fail(Errc::invalid_argument,
       "{} has no labels, which record how a region is split, so it is one device of {}; pass "
       "--init-labels to write empty ones, or leave out --size to use it whole",
       region.dev, format_size(region.size));
}

std::uint64_t size_in(const Inventory& inventory, const RegionInfo& region,
                      const DeviceRequest& request) {
  require_changeable(region);
  if (!region.locality.persistent && request.mode == DeviceMode::fsdax) {
    fail(Errc::invalid_argument, "{} is volatile memory, which has no fsdax mode", region.dev);
  }
  const std::uint64_t unit = std::max(region.align, kBlockBytes);
  const std::uint64_t smallest =
      round_up(region.locality.persistent ? kSmallestNvdimmDevice : 1, unit);
  const std::uint64_t room = room_in(inventory, region);
  const std::uint64_t largest = round_down(room, unit);
  if (largest < smallest) {
    fail(Errc::no_space, "{} has no space left; `pmgpu device list` shows its devices", region.dev);
  }
  require_splittable(region, request);
  if (!region.has_labels && !request.init_labels) return room;
  if (!region.has_labels && !request.force) require_own_modules(inventory, region);
  if (request.size == 0) return largest;
  if (request.size > largest) {
    fail(Errc::no_space, "{} has no space for {}: the largest valid size is {}", region.dev,
         exact_size(request.size), exact_size(largest));
  }
  if (request.size < smallest) {
    fail(Errc::invalid_argument, "{} is too small for {}: the smallest valid size is {}",
         exact_size(request.size), region.dev, exact_size(smallest));
  }
  if (request.size % unit != 0) {
    fail(Errc::invalid_argument,
         "{} does not suit the alignment of {}, which takes multiples of {}: the nearest valid "
         "sizes are {} and {}",
         exact_size(request.size), region.dev, exact_size(unit),
         exact_size(round_down(request.size, unit)), exact_size(round_up(request.size, unit)));
  }
  return request.size;
}

[[noreturn]] void explain_missing_region(const Inventory& inventory, const std::string& named) {
  if (!named.empty()) {
    fail(Errc::not_found, "there is no region {}; this machine has {}", quote(named),
         names_of(inventory.regions));
  }
  if (!inventory.regions.empty()) {
    fail(Errc::not_found, "there is no persistent region; name a volatile one with --region: {}",
         names_of(inventory.regions));
  }
  fail(Errc::not_found, "there is no persistent memory region: {}",
       inventory.dimms.empty()
           ? "this machine shows no NVDIMMs; a file on a disk needs no device (`pmgpu create FILE`)"
           : "the modules are not in App Direct mode; see `pmgpu doctor`");
}

}  // namespace

DevicePlan plan_device(const Inventory& inventory, const DeviceRequest& request) {
  std::vector<RegionInfo> candidates = inventory.regions;
  std::erase_if(candidates, [&](const RegionInfo& region) {
    if (request.region.empty()) return !region.locality.persistent;
    return region.dev != request.region && region.dev != "region" + request.region;
  });
  if (request.force && candidates.size() > 1) {
    fail(Errc::invalid_argument, "--force needs --region, to say which may be overwritten: {}",
         names_of(candidates));
  }
  // Space that labels call free is nobody's.
  std::stable_partition(candidates.begin(), candidates.end(),
                        [](const RegionInfo& region) { return region.has_labels; });
  std::optional<Error> refusal;
  for (const RegionInfo& region : candidates) {
    try {
      return {region, size_in(inventory, region, request)};
    } catch (const Error& error) {
      // That one region is full says least about what to do.
      if (!refusal || (refusal->code() == Errc::no_space && room_in(inventory, region) > 0)) {
        refusal = error;
      }
    }
  }
  if (refusal) throw Error(*refusal);
  explain_missing_region(inventory, request.region);
}

DeviceInfo find_device(const Inventory& inventory, const std::string& name) {
  const std::string target = name.find('/') == std::string::npos ? "" : resolve(name).string();
  for (const DeviceInfo& device : inventory.devices) {
    for (const std::string& known : {device.dev, device.blockdev, device.chardev}) {
      if (known.empty()) continue;
      if (name == known || name == "/dev/" + known || target == "/dev/" + known) return device;
    }
  }
  fail(Errc::not_found, "{} is no NVDIMM or DAX device; this machine has {}", quote(name),
       names_of(inventory.devices));
}

DeviceInfo plan_destruction(const Inventory& inventory, const std::string& name) {
  DeviceInfo device = find_device(inventory, name);
  for (const RegionInfo& region : inventory.regions) {
    if (region.dev == device.region) require_changeable(region);
  }
  return device;
}

}  // namespace pmgpu::detail
