#include "pmem/ndctl_bus.hpp"

#include <linux/ndctl.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

template <class Object>
std::vector<Object*> on_all_buses(ndctl_ctx* context, Object* (*first)(ndctl_bus*),
                                  Object* (*next)(Object*)) {
  std::vector<Object*> all;
  for (ndctl_bus* const bus : children(context, ndctl_bus_get_first, ndctl_bus_get_next)) {
    for (Object* const object : children(bus, first, next)) all.push_back(object);
  }
  return all;
}

template <class Object>
Object* named(const std::vector<Object*>& all, const char* (*name_of)(Object*),
              std::string_view name) {
  for (Object* const object : all) {
    if (name_of(object) == name) return object;
  }
  fail(Errc::not_found, "{} has just disappeared", quote(name));
}

}  // namespace

NdctlBus::NdctlBus() {
  ndctl_ctx* context = nullptr;
  check_ndctl(ndctl_new(&context), "start", "libndctl");
  context_ = {context, ndctl_unref};
  // Both would print failures themselves, unless their own variables ask for more.
  if (std::getenv("NDCTL_LOG") == nullptr) ndctl_set_log_priority(context, 0);
  if (std::getenv("DAXCTL_LOG") == nullptr)
    daxctl_set_log_priority(ndctl_get_daxctl_ctx(context), 0);
}

std::vector<ndctl_dimm*> NdctlBus::dimms() const {
  return on_all_buses(context_.get(), ndctl_dimm_get_first, ndctl_dimm_get_next);
}

std::vector<ndctl_region*> NdctlBus::regions() const {
  return on_all_buses(context_.get(), ndctl_region_get_first, ndctl_region_get_next);
}

std::vector<daxctl_region*> NdctlBus::volatile_regions() const {
  auto all = children(ndctl_get_daxctl_ctx(context_.get()), daxctl_region_get_first,
                      daxctl_region_get_next);
  std::erase_if(all, [](daxctl_region* region) {
    return std::string_view(daxctl_region_get_path(region)).find("/ndbus") !=
           std::string_view::npos;
  });
  return all;
}

ndctl_region* NdctlBus::region(std::string_view name) const {
  return named(regions(), ndctl_region_get_devname, name);
}

ndctl_namespace* NdctlBus::device(std::string_view name) const {
  std::vector<ndctl_namespace*> all;
  for (ndctl_region* const region : regions()) {
    for (ndctl_namespace* const device : devices_of(region)) all.push_back(device);
  }
  return named(all, ndctl_namespace_get_devname, name);
}

daxctl_region* NdctlBus::volatile_region(std::string_view name) const {
  return named(volatile_regions(), daxctl_region_get_devname, name);
}

std::vector<ndctl_namespace*> devices_of(ndctl_region* region) {
  return children(region, ndctl_namespace_get_first, ndctl_namespace_get_next);
}

std::vector<daxctl_dev*> devices_of(daxctl_region* region) {
  return children(region, daxctl_dev_get_first, daxctl_dev_get_next);
}

std::vector<ndctl_dimm*> dimms_of(ndctl_region* region) {
  std::vector<ndctl_dimm*> all;
  for (ndctl_dimm* dimm = ndctl_region_get_first_dimm(region); dimm != nullptr;
       dimm = ndctl_region_get_next_dimm(region, dimm)) {
    all.push_back(dimm);
  }
  return all;
}

bool has_labels(ndctl_region* region) {
  return ndctl_region_get_nstype(region) != ND_DEVICE_NAMESPACE_IO;
}

daxctl_dev* dax_device_of(ndctl_namespace* device) {
  ndctl_dax* const dax = ndctl_namespace_get_dax(device);
  if (dax == nullptr || ndctl_dax_is_enabled(dax) == 0) return nullptr;
  daxctl_region* const region = ndctl_dax_get_daxctl_region(dax);
  return region != nullptr ? daxctl_dev_get_first(region) : nullptr;
}

void check_ndctl(int status, std::string_view action, std::string_view object) {
  if (status < 0) fail_system(-status, action, object);
}

}  // namespace pmgpu::detail
