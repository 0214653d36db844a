#pragma once

#include <daxctl/libdaxctl.h>
#include <ndctl/libndctl.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace pmgpu::detail {

/// All of one of the libraries' linked lists.
template <class Parent, class Child>
std::vector<Child*> children(Parent* parent, Child* (*first)(Parent*), Child* (*next)(Child*)) {
  std::vector<Child*> all;
  for (Child* child = first(parent); child != nullptr; child = next(child)) all.push_back(child);
  return all;
}

/// libndctl's and libdaxctl's view of the machine. They remember what they have read, so a change
/// shows reliably only in a new one. It owns what it returns.
class NdctlBus {
 public:
  NdctlBus();

  [[nodiscard]] std::vector<ndctl_dimm*> dimms() const;
  [[nodiscard]] std::vector<ndctl_region*> regions() const;
  /// The DAX regions that stand on no NVDIMM bus.
  [[nodiscard]] std::vector<daxctl_region*> volatile_regions() const;

  /// These throw Errc::not_found.
  [[nodiscard]] ndctl_region* region(std::string_view name) const;
  [[nodiscard]] ndctl_namespace* device(std::string_view name) const;
  [[nodiscard]] daxctl_region* volatile_region(std::string_view name) const;

 private:
  std::shared_ptr<ndctl_ctx> context_;
};

std::vector<ndctl_namespace*> devices_of(ndctl_region* region);
std::vector<daxctl_dev*> devices_of(daxctl_region* region);
std::vector<ndctl_dimm*> dimms_of(ndctl_region* region);
bool has_labels(ndctl_region* region);
/// Null unless it is in devdax mode and enabled.
daxctl_dev* dax_device_of(ndctl_namespace* device);

/// Throws "cannot <action> '<object>'" if `status` is a negated errno.
void check_ndctl(int status, std::string_view action, std::string_view object);

}  // namespace pmgpu::detail
