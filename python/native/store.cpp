#include <pmgpu/namespace.hpp>

#include "formats/dispatcher.hpp"
#include "native/bindings.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/commit/changes.hpp"
#include "store/handles.hpp"
#include "store/media.hpp"

namespace pmgpu::python {
namespace {

using OwnedNamespace = Owned<Namespace>;

void bind_arrays(nb::module_& module) {
  bind_owned<Array>(module, "Array")
      .def_prop_ro("dtype", [](const Owned<Array>& self) { return to_string(self->dtype()); })
      .def_prop_ro("shape", [](const Owned<Array>& self) { return self->shape(); })
      .def_prop_ro("attributes", [](const Owned<Array>& self) { return self->attributes(); })
      .def_prop_ro("version",
                   [](const Owned<Array>& self) { return Handles::state(*self)->record().id; })
      .def(
          "sealed", [](const Owned<Array>& self) { return self->sealed(); }, WithoutGil())
      .def(
          "may_change_soon", [](const Owned<Array>& self) { return may_change_soon(*self); },
          WithoutGil())
      .def(
          "fixed", [](const Owned<Array>& self) { return own(fixed_version(*self, nullptr)); },
          WithoutGil())
      .def("read", [](const Owned<Array>& self, std::uint64_t offset, std::uintptr_t target,
                      std::uint64_t bytes, bool verify) {
        interruptibly([&] {
          self->read(offset, bytes_at(target, bytes), verify ? Verify::yes : Verify::no);
        });
      });

  // It starts empty, so that its owner can be sure to drop it, whenever Ctrl-C strikes.
  bind_owned<ReadHold>(module, "Hold")
      .def_static("empty", [] { return own(ReadHold()); })
      .def("take", [](const Owned<ReadHold>& self, const Owned<Array>& array) {
        *self = interruptibly([&] { return hold_for_reading(*array); });
      });

  bind_owned<NewArray>(module, "NewArray")
      .def(
          "write",
          [](const Owned<NewArray>& self, std::uint64_t offset, std::uintptr_t source,
             std::uint64_t bytes) { self->write<std::byte>(offset, bytes_at(source, bytes)); },
          WithoutGil());

  bind_owned<Group>(module, "Group")
      .def_prop_ro("attributes", [](const Owned<Group>& self) { return self->attributes(); })
      .def("members", [](const Owned<Group>& self) { return self->members(); })
      .def("array", [](const Owned<Group>& self, std::string_view member) {
        return own(self->array(member));
      });
}

/// `Source` is the name of an array in the transaction, or a committed array.
template <class Source>
void read_uncommitted(const Owned<Transaction>& self, const Source& source, std::uint64_t offset,
                      std::uintptr_t target, std::uint64_t bytes, bool verify) {
  const auto read = [&](const auto& array) {
    changes_of(*self).read(array, offset, bytes_at(target, bytes),
                           verify ? Verify::yes : Verify::no);
  };
  if constexpr (std::is_same_v<Source, std::string>) {
    read(source);
  } else {
    read(*source);
  }
}

void bind_writes(nb::class_<Owner<Transaction>>& transaction) {
  using Self = Owned<Transaction>;
  transaction
      .def("describe",
           [](const Self& self, std::string_view name) {
             const ArrayRecord array = changes_of(*self).array(name);
             return std::tuple(to_string(array.dtype), array.shape, array.id);
           })
      .def(
          "reserve",
          [](const Self& self, std::string_view name, std::uint64_t unit, std::uint64_t count,
             std::uint64_t span) { changes_of(*self).reserve(name, unit, count, span); },
          WithoutGil())
      .def(
          "write",
          [](const Self& self, std::string_view name, std::uint64_t offset, std::uintptr_t source,
             std::uint64_t bytes) {
            changes_of(*self).write(name, offset, bytes_at(source, bytes));
          },
          WithoutGil())
      .def(
          "scatter",
          [](const Self& self, std::string_view name, const VectorIn<std::uint64_t>& indices,
             std::uint64_t unit, std::uintptr_t values) {
            changes_of(*self).scatter(name, {unit, span_of(indices), bytes_at(values, 0).data()});
          },
          WithoutGil())
      .def("read", &read_uncommitted<std::string>, WithoutGil())
      .def("read", &read_uncommitted<Owned<Array>>, WithoutGil());
}

void bind_transaction(nb::module_& module) {
  using Self = Owned<Transaction>;
  auto transaction = bind_owned<Transaction>(module, "Transaction");
  transaction
      .def(
          "create",
          [](const Self& self, std::string_view name, std::string_view dtype, Shape shape) {
            return own(self->create(
                name, enum_named(dtype, Dtype::boolean, Dtype::float64, "element type"),
                std::move(shape)));
          },
          WithoutGil())
      .def(
          "append",
          [](const Self& self, std::string_view name, std::uint64_t rows) {
            return own(self->append(name, rows));
          },
          WithoutGil())
      .def(
          "remove", [](const Self& self, std::string_view name) { self->remove(name); },
          WithoutGil())
      .def(
          "rename",
          [](const Self& self, std::string_view old_name, std::string_view new_name) {
            self->rename(old_name, new_name);
          },
          WithoutGil())
      .def(
          "set_attributes",
          [](const Self& self, std::string_view name, Attributes attributes) {
            self->set_attributes(name, std::move(attributes));
          },
          WithoutGil())
      .def("commit", [](const Self& self) { interruptibly([&] { self->commit(); }); });
  bind_writes(transaction);
}

auto facts_of(const OwnedNamespace& self) {
  const NamespaceInfo info = self->info();
  const auto facts_of_device = [](const NamespaceDevice& device) {
    return std::tuple(std::filesystem::path(device.path),
                      device.id.empty() ? std::nullopt : std::optional(device.id),
                      to_string(device.state), to_string(device.medium),
                      to_string(device.durability), device.is_volatile, device.size,
                      device.max_size == 0 ? std::nullopt : std::optional(device.max_size),
                      device.used, device.repaired_blocks);
  };
  std::vector<decltype(facts_of_device({}))> devices;
  std::ranges::transform(info.devices, std::back_inserter(devices), facts_of_device);
  return std::tuple(to_string(info.medium), to_string(info.durability), info.format_version,
                    info.uuid, info.generation, info.size, info.used, info.warnings,
                    info.bad_bytes_unknown ? std::nullopt : std::optional(info.bad_bytes),
                    info.unsafe_shutdown,
                    info.max_size == 0 ? std::nullopt : std::optional(info.max_size),
                    info.snapshot_bytes, info.parity, info.repaired_blocks, devices);
}

auto report_of_check(const OwnedNamespace& self, bool repair, std::int64_t older_than) {
  const auto check = [&] {
    return self->check({repair, polling_progress(), std::chrono::seconds(older_than)});
  };
  CheckReport report;
  if (repair) {
    const GilReleased released;
    report = check();
  } else {
    report = interruptibly(check);
  }
  return std::tuple(report.damaged, report.unsealed, report.problems, report.repaired,
                    report.unverified, report.unavailable, report.warnings, report.bytes_checked,
                    report.bytes_skipped);
}

std::vector<std::string> names_in(const OwnedNamespace& self) {
  const auto catalog = store_of(*self)->catalog();
  std::vector<std::string> names;
  names.reserve(catalog->objects().size());
  for (const auto& [name, object] : catalog->objects()) names.push_back(name);
  return names;
}

auto snapshots_in(const OwnedNamespace& self) {
  std::vector<std::tuple<std::string, std::int64_t, std::uint64_t>> all;
  for (const auto& [name, generation, time] : self->snapshots())
    all.emplace_back(name, time.time_since_epoch().count(), generation);
  return all;
}

void bind_snapshots(nb::class_<Owner<Namespace>>& ns) {
  ns.def_static(
        "open_snapshot",
        [](const std::filesystem::path& target, std::string_view name,
           const std::vector<std::filesystem::path>& devices) {
          return own(Namespace::open_snapshot(target, name, devices));
        },
        WithoutGil())
      .def(
          "snapshot",
          [](const OwnedNamespace& self, std::string_view name) { self->snapshot(name); },
          WithoutGil())
      .def("snapshots", &snapshots_in)
      .def(
          "remove_snapshot",
          [](const OwnedNamespace& self, std::string_view name) { self->remove_snapshot(name); },
          WithoutGil())
      .def("restore", [](const OwnedNamespace& self, std::string_view name) {
        interruptibly([&] { self->restore(name); });
      });
}

}  // namespace

void bind_store(nb::module_& module) {
  using std::filesystem::path;
  bind_arrays(module);
  bind_transaction(module);
  auto ns = bind_owned<Namespace>(module, "Namespace");
  bind_snapshots(ns);
  bind_devices(ns);
  ns.def_static(
        "open",
        [](const path& target, bool write, const std::vector<path>& devices) {
          return own(Namespace::open(target, write ? Mode::write : Mode::read, devices));
        },
        WithoutGil())
      .def_static(
          "open_or_create",
          [](const path& target, const std::vector<path>& devices) {
            return own(Namespace::open_or_create(target, devices));
          },
          WithoutGil())
      .def_static(
          "create",
          [](const path& target, bool parity) {
            return own(Namespace::create(target, {.parity = parity}));
          },
          WithoutGil())
      .def(
          "reopened",
          [](const OwnedNamespace& self, const path& target) {
            return own(Handles::wrap<Namespace>(reopen_reader(target, *store_of(*self))));
          },
          WithoutGil())
      .def("info", &facts_of, WithoutGil())
      .def("uuid", [](const OwnedNamespace& self) { return store_of(*self)->uuid_text(); })
      .def("check", &report_of_check)
      .def("kind", [](const OwnedNamespace& self,
                      std::string_view name) { return kind_of_object(*self, name); })
      .def("names", &names_in)
      .def("array",
           [](const OwnedNamespace& self, std::string_view name) { return own(self->array(name)); })
      .def("group",
           [](const OwnedNamespace& self, std::string_view name) { return own(self->group(name)); })
      .def("begin", [](const OwnedNamespace& self) { return own(self->begin()); }, WithoutGil());
}

}  // namespace pmgpu::python
