#include "pmem/nvdimm_setup.hpp"

#include <linux/ndctl.h>
#include <uuid/uuid.h>

#include <array>

#include "base/error.hpp"
#include "pmem/device_guards.hpp"
#include "pmem/ndctl_bus.hpp"

namespace pmgpu::detail {
namespace {

std::array<unsigned char, sizeof(uuid_t)> fresh_uuid() {
  std::array<unsigned char, sizeof(uuid_t)> uuid{};
  uuid_generate(uuid.data());
  return uuid;
}

/// The calls on the object that gives a device its mode; the two kinds differ only in name.
template <class Holder>
struct HolderCalls {
  Holder* (*seed)(ndctl_region*);
  int (*set_uuid)(Holder*, unsigned char*);
  int (*set_location)(Holder*, ndctl_pfn_loc);
  int (*set_namespace)(Holder*, ndctl_namespace*);
  int (*enable)(Holder*);
  std::string_view modules;
};

constexpr HolderCalls<ndctl_dax> kDevdax{ndctl_region_get_dax_seed, ndctl_dax_set_uuid,
                                         ndctl_dax_set_location,    ndctl_dax_set_namespace,
                                         ndctl_dax_enable,          "dax_pmem and device_dax"};
constexpr HolderCalls<ndctl_pfn> kFsdax{ndctl_region_get_pfn_seed, ndctl_pfn_set_uuid,
                                        ndctl_pfn_set_location,    ndctl_pfn_set_namespace,
                                        ndctl_pfn_enable,          "nd_pmem"};

template <class Holder>
void give_mode(ndctl_namespace* device, const HolderCalls<Holder>& calls) {
  const std::string name = ndctl_namespace_get_devname(device);
  Holder* const holder = calls.seed(ndctl_namespace_get_region(device));
  if (holder == nullptr) fail(Errc::io, "this kernel does not offer that mode for {}", name);
  check_ndctl(calls.set_uuid(holder, fresh_uuid().data()), "set the mode of", name);
  // The page records of a large region would not fit into RAM.
  check_ndctl(calls.set_location(holder, NDCTL_PFN_LOC_PMEM), "set the mode of", name);
  check_ndctl(calls.set_namespace(holder, device), "set the mode of", name);
  if (calls.enable(holder) >= 0) return;
  calls.set_namespace(holder, nullptr);
  fail(Errc::io, "the kernel did not enable {}; it needs the modules {}, and `dmesg` may say more",
       name, calls.modules);
}

void require_label_area(ndctl_dimm* dimm, bool force) {
  const std::string name = ndctl_dimm_get_devname(dimm);
  ndctl_cmd* const index = ndctl_dimm_is_cmd_supported(dimm, ND_CMD_SET_CONFIG_DATA) != 0
                               ? ndctl_dimm_read_label_index(dimm)
                               : nullptr;
  if (index == nullptr) {
    fail(Errc::io, "{} has no area for labels; leave out --size and --init-labels", name);
  }
  const bool has_some = ndctl_dimm_validate_labels(dimm) >= 0;
  ndctl_cmd_unref(index);
  if (has_some && !force) {
    fail(Errc::already_exists,
         "{} has labels that its region does not use, as after a module was moved or replaced; "
         "--force would destroy them",
         name);
  }
}

/// Raw mode shows the record of the mode, which would otherwise bring the device back at boot.
void blank_as_raw(const std::string& name) {
  const NdctlBus bus;
  ndctl_namespace* const device = bus.device(name);
  check_ndctl(ndctl_namespace_set_raw_mode(device, 1), "open in raw mode", name);
  const std::shared_ptr<void> leave(nullptr, [&](void*) {
    ndctl_namespace_disable_invalidate(device);
    ndctl_namespace_set_raw_mode(device, 0);
  });
  check_ndctl(ndctl_namespace_enable(device), "open in raw mode", name);
  DeviceClaim(find_device(list_devices(), name)).blank_edges();
}

}  // namespace

void write_empty_labels(const std::string& region_name, bool force) {
  const NdctlBus bus;
  ndctl_region* const region = bus.region(region_name);
  const std::vector<ndctl_dimm*> dimms = dimms_of(region);
  for (ndctl_dimm* const dimm : dimms) require_label_area(dimm, force);

  check_ndctl(ndctl_region_disable_invalidate(region), "disable", region_name);
  const std::shared_ptr<void> restore(nullptr, [&](void*) { ndctl_region_enable(region); });
  for (ndctl_dimm* const dimm : dimms) {
    if (ndctl_dimm_is_active(dimm) == 0) continue;
    fail(Errc::busy,
         "{} also serves another region, which shares its labels; disable that first, unless it "
         "holds data",
         ndctl_dimm_get_devname(dimm));
  }
  for (ndctl_dimm* const dimm : dimms) {
    const std::string name = ndctl_dimm_get_devname(dimm);
    check_ndctl(ndctl_dimm_init_labels(dimm, NDCTL_NS_VERSION_1_2), "write the labels of", name);
    // The kernel reads them only when it enables the module.
    check_ndctl(ndctl_dimm_disable(dimm), "disable", name);
    check_ndctl(ndctl_dimm_enable(dimm), "enable", name);
  }
}

std::string idle_device_in(const std::string& region_name) {
  const NdctlBus bus;
  ndctl_region* const region = bus.region(region_name);
  ndctl_namespace* idle = ndctl_region_get_namespace_seed(region);
  for (ndctl_namespace* const device : devices_of(region)) {
    if (!has_labels(region)) return ndctl_namespace_get_devname(device);
    if (ndctl_namespace_get_id(device) == 0 && ndctl_namespace_get_size(device) == 0) idle = device;
  }
  if (idle == nullptr) fail(Errc::io, "{} offers no new device", region_name);
  if (ndctl_namespace_get_size(idle) > 0) {
    fail(Errc::busy,
         "{0} is not enabled, and the kernel offers no new device until it is. It may hold data: "
         "try "
         "`ndctl enable-namespace {0}` and see `dmesg`; if it is unwanted, destroy it",
         ndctl_namespace_get_devname(idle));
  }
  return ndctl_namespace_get_devname(idle);
}

void configure_device(const std::string& name, const DevicePlan& plan, DeviceMode mode) {
  const NdctlBus bus;
  ndctl_namespace* const device = bus.device(name);
  if (!has_labels(ndctl_namespace_get_region(device)) &&
      plan.size != ndctl_namespace_get_size(device)) {
    fail(Errc::io, "the kernel did not take up the new labels of {}", plan.region.dev);
  }
  if (has_labels(ndctl_namespace_get_region(device))) {
    check_ndctl(ndctl_namespace_set_uuid(device, fresh_uuid().data()), "label", name);
    check_ndctl(ndctl_namespace_set_size(device, plan.size), "set the size of", name);
    if (ndctl_namespace_get_num_sector_sizes(device) > 0) {
      check_ndctl(ndctl_namespace_set_sector_size(device, 512), "label", name);
    }
  }
  const bool is_devdax = mode == DeviceMode::devdax;
  // Only a safeguard, which older labels cannot record.
  ndctl_namespace_set_enforce_mode(device, is_devdax ? NDCTL_NS_MODE_DEVDAX : NDCTL_NS_MODE_FSDAX);
  if (!is_devdax) return give_mode(device, kFsdax);
  give_mode(device, kDevdax);
  daxctl_dev* const node = dax_device_of(device);
  if (node == nullptr || (daxctl_dev_is_enabled(node) == 0 && daxctl_dev_enable_devdax(node) < 0)) {
    fail(Errc::io, "the kernel made no DAX device of {}; it needs the module device_dax", name);
  }
}

void enable_device(const std::string& name) {
  check_ndctl(ndctl_namespace_enable(NdctlBus().device(name)), "enable", name);
}

void disable_device(const std::string& name) {
  check_ndctl(ndctl_namespace_disable_invalidate(NdctlBus().device(name)), "disable", name);
}

void dissolve_device(const std::string& name, const Warn& warn) {
  const bool is_labelled = has_labels(ndctl_namespace_get_region(NdctlBus().device(name)));
  ndctl_namespace_set_enforce_mode(NdctlBus().device(name), NDCTL_NS_MODE_RAW);
  try {
    blank_as_raw(name);
  } catch (const Error& error) {
    // With its label gone, the record of the mode belongs to no device.
    if (!is_labelled) throw;
    warn(fmt::format("the ends of {} were not zeroed: {}", name, error.what()));
  }
  if (!is_labelled) return enable_device(name);
  check_ndctl(ndctl_namespace_delete(NdctlBus().device(name)), "free the space of", name);
}

}  // namespace pmgpu::detail
