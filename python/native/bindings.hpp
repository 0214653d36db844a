#pragma once

#include <pmgpu/namespace.hpp>
#include <pmgpu/run_options.hpp>

#include "access/processor/processor.hpp"
#include "native/owned.hpp"

namespace pmgpu::python {

using Engine = Owned<std::shared_ptr<detail::Processor>>;

/// Where work ran: "gpu" or "cpu", the processor's name, the path, and why not a GPU.
using Where = std::tuple<std::string, std::string, PathChoice, std::string>;

inline Where where_of(const Placement& placement, const PathChoice& path) {
  return {placement.on == On::gpu ? "gpu" : "cpu", placement.processor, path,
          placement.why_not_gpu};
}

// In an order in which each finds the types that it names.
void bind_store(nb::module_& module);
void bind_devices(nb::class_<Owner<Namespace>>& ns);
void bind_memory(nb::module_& module);
void bind_graphs(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_logs(nb::module_& module);
void bind_keyed_stores(nb::module_& module);
void bind_files(nb::module_& module);
void bind_command(nb::module_& module);

}  // namespace pmgpu::python
