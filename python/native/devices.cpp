#include <pmgpu/namespace.hpp>

#include "native/bindings.hpp"

namespace pmgpu::python {
namespace {

using std::filesystem::path;

auto as_tuple(const PlaceReport& report) {
  std::vector<std::pair<std::string, std::string>> skipped;
  skipped.reserve(report.skipped.size());
  for (const Skipped& object : report.skipped) skipped.emplace_back(object.name, object.reason);
  return std::tuple(report.placed, report.bytes_moved, skipped, report.warnings);
}

}  // namespace

void bind_devices(nb::class_<Owner<Namespace>>& ns) {
  using Self = Owned<Namespace>;
  ns.def("attach",
         [](const Self& self, const path& device, std::uint64_t size, bool force) {
           return as_tuple(interruptibly(
               [&] { return self->attach(device, {size, force, polling_progress()}); }));
         })
      .def("detach",
           [](const Self& self, const path& device) {
             return as_tuple(
                 interruptibly([&] { return self->detach(device, polling_progress()); }));
           })
      .def("place",
           [](const Self& self, const std::vector<std::string>& names, const std::vector<path>& on,
              bool automatic) {
             return as_tuple(interruptibly(
                 [&] { return self->place({names, on, automatic, polling_progress()}); }));
           })
      .def("devices_of", [](const Self& self, std::string_view name) {
        return to_paths(self->describe(name).devices);
      });
}

}  // namespace pmgpu::python
