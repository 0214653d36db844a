#include <pmgpu/log.hpp>

#include "native/bindings.hpp"
#include "store/handles.hpp"
#include "store/logs/open_log.hpp"

namespace pmgpu::python {
namespace {

// Bytes cannot change while the GIL is released, as other buffers could.
std::uint64_t append_records(const Owned<Log>& self, const std::vector<nb::bytes>& records) {
  std::vector<RecordView> views;
  views.reserve(records.size());
  for (const nb::bytes& record : records)
    views.emplace_back(static_cast<const std::byte*>(record.data()), record.size());
  return interruptibly([&] { return self->append(views); });
}

std::vector<nb::bytes> read_records(const Owned<Log>& self, std::uint64_t first,
                                    std::uint64_t count) {
  const LogRecords records = interruptibly([&] { return self->read(first, count); });
  std::vector<nb::bytes> copies;
  copies.reserve(records.size());
  for (const RecordView record : records) copies.emplace_back(record.data(), record.size());
  return copies;
}

}  // namespace

void bind_logs(nb::module_& module) {
  using Self = Owned<Log>;
  bind_owned<Log>(module, "Log")
      .def_static(
          "open",
          [](const Owned<Namespace>& ns, std::string_view name, bool may_create) {
            return own(may_create ? Log::open_or_create(*ns, name) : Log(*ns, name));
          },
          WithoutGil())
      .def_prop_ro("version", [](const Self& self) { return Handles::state(*self)->key.id; })
      .def(
          "first", [](const Self& self) { return self->first(); }, WithoutGil())
      .def(
          "end", [](const Self& self) { return self->end(); }, WithoutGil())
      .def("append", &append_records)
      .def(
          "truncate", [](const Self& self, std::uint64_t first) { self->truncate(first); },
          WithoutGil())
      .def("read", &read_records)
      .def("wait_for", [](const Self& self, std::uint64_t number, double seconds) {
        return interruptibly(
            [&] { return self->wait_for(number, std::chrono::duration<double>(seconds)); });
      });
}

}  // namespace pmgpu::python
