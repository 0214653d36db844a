// pmgpu._native, on which the package stands. It is no API: it trusts the addresses that it is
// given.

#include <pmgpu/context.hpp>

#include "access/processor/context.hpp"
#include "base/age.hpp"
#include "base/sizes.hpp"
#include "native/bindings.hpp"

namespace pmgpu::python {
namespace {

RunOptions run_options_of(std::string_view on, std::optional<int> gpu, std::string_view path,
                          std::uint64_t gpu_memory, std::uint64_t host_memory, bool verify) {
  return {choice_named<On>(on, "on", {{"auto", On::automatic}, {"gpu", On::gpu}, {"cpu", On::cpu}}),
          gpu,
          {enum_named(path, Path::automatic, Path::staged, "path"), gpu_memory, host_memory,
           verify ? Verify::yes : Verify::no}};
}

RunOptions lend_context(const Owned<Context>& context, RunOptions options) {
  // Through its owner, who knows when and where it may be destroyed.
  options.shared = {context->shared.get(), [context](ContextState*) {}};
  return options;
}

void bind_options(nb::module_& module) {
  module.attr("version") = PMGPU_VERSION;
  module.def("parse_age", [](const std::string& text) { return parse_age(text).count(); });
  module.def("parse_size", [](const std::string& text) { return parse_size(text); });
  module.def("escape", &escape);
  nb::class_<RunOptions>(module, "RunOptions")
      .def_static("of", &run_options_of)
      .def_rw("runs", &RunOptions::runs)
      .def_rw("gpu_in_use", &RunOptions::gpu_in_use)
      .def_prop_rw(
          "cache", [](const RunOptions& self) { return self.access.cache; },
          [](RunOptions& self, std::optional<std::uint64_t> bytes) { self.access.cache = bytes; });
  bind_owned<Context>(module, "Context")
      .def_static("open", [](const RunOptions& options) { return Owned<Context>::make(options); })
      .def("lend", &lend_context)
      .def(
          "release", [](const Owned<Context>& self) { self->release(); }, WithoutGil())
      .def(
          "drop_unreachable",
          [](const Owned<Context>& self) { self->shared->cache()->drop_unreachable(); },
          WithoutGil());
  nb::class_<PathChoice>(module, "PathChoice")
      .def_prop_ro("path", [](const PathChoice& choice) { return to_string(choice.path); })
      .def_ro("means", &PathChoice::means)
      .def_prop_ro("devices", [](const PathChoice& choice) { return to_paths(choice.devices); })
      .def_prop_ro("passed_over", [](const PathChoice& choice) {
        std::vector<std::pair<std::string_view, std::string>> reasons;
        reasons.reserve(choice.passed_over.size());
        for (const auto& [path, reason] : choice.passed_over)
          reasons.emplace_back(to_string(path), reason);
        return reasons;
      });
}

}  // namespace
}  // namespace pmgpu::python

// NOLINTNEXTLINE(*): the macro is nanobind's
NB_MODULE(_native, module) {
  using namespace pmgpu::python;
  // Views are meant to last until the process ends.
  nb::set_leak_warnings(false);
  module.def("translate_errors", &translate_errors);
  for (const auto bind : {bind_options, bind_store, bind_memory, bind_graphs, bind_tables,
                          bind_logs, bind_keyed_stores, bind_files, bind_command}) {
    bind(module);
  }
}
