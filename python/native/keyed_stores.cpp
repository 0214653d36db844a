#include <pmgpu/keyed_store.hpp>

#include "access/records/keyed_transfers.hpp"
#include "native/bindings.hpp"
#include "native/gpu_calls.hpp"
#include "store/handles.hpp"
#include "store/keyed/open_keyed_store.hpp"

namespace pmgpu::python {
namespace {

using OwnedKeyedStore = Owned<KeyedStore>;
using Keys = std::vector<nb::bytes>;
using BytesOut = nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void put_values(const OwnedKeyedStore& self, const Keys& keys,
                const std::vector<VectorIn<std::uint8_t>>& values) {
  std::vector<std::span<const std::byte>> views;
  views.reserve(values.size());
  for (const auto& value : values) views.push_back(std::as_bytes(span_of(value)));
  const std::vector<std::string_view> names = views_of(keys);
  interruptibly([&] { self->put(names, views); });
}

std::vector<std::optional<nb::bytes>> get_values(const OwnedKeyedStore& self, const Keys& keys) {
  const std::vector<std::string_view> names = views_of(keys);
  std::vector<std::optional<nb::bytes>> values(keys.size());
  interruptibly([&] {
    self->get_many(names, [&](std::size_t index, std::uint64_t bytes) {
      char* memory = nullptr;
      run_with_gil([&] {
        // With no source it is left to be filled.
        memory =
            PyBytes_AsString(values[index].emplace(static_cast<const void*>(nullptr), bytes).ptr());
      });
      return std::as_writable_bytes(std::span(memory, bytes));
    });
  });
  return values;
}

VectorOut<std::uint8_t> get_into_host(const OwnedKeyedStore& self, const Keys& keys,
                                      const std::vector<BytesOut>& buffers) {
  const std::vector<std::string_view> names = views_of(keys);
  std::vector<std::uint8_t> found(keys.size());
  interruptibly([&] {
    self->get_many(names, [&](std::size_t index, std::uint64_t) {
      found[index] = 1;
      return std::as_writable_bytes(std::span(buffers.at(index).data(), buffers[index].size()));
    });
  });
  return to_numpy(std::move(found));
}

/// The address and the length of each value.
using Places = std::vector<std::pair<std::uintptr_t, std::uint64_t>>;

void put_from_gpu(const OwnedKeyedStore& self, const Engine& engine, const Keys& keys,
                  const Places& places, StreamHandle stream) {
  std::vector<RecordView> values;
  values.reserve(places.size());
  for (const auto& [address, bytes] : places) values.emplace_back(bytes_at(address, bytes));
  const std::vector<std::string_view> names = views_of(keys);
  interruptibly([&] { put_from(*engine, *self, names, values, fence_of(**engine, stream)); });
}

VectorOut<std::uint8_t> get_into_gpu(const OwnedKeyedStore& self, const Engine& engine,
                                     const Keys& keys, const Places& places, StreamHandle stream) {
  const std::vector<std::string_view> names = views_of(keys);
  std::vector<std::uint8_t> found(keys.size());
  const auto allocate = [&](std::size_t index, std::uint64_t) {
    found[index] = 1;
    return bytes_at(places.at(index).first, places[index].second);
  };
  interruptibly([&] {
    get_into(**engine, *self, names, allocate, [&] { return fence_of(**engine, stream); });
  });
  return to_numpy(std::move(found));
}

Keys keys_with_prefix(const OwnedKeyedStore& self, const nb::bytes& prefix) {
  const std::string_view start(prefix.c_str(), prefix.size());
  const std::vector<std::string> found = interruptibly([&] { return self->keys(start); });
  Keys keys;
  keys.reserve(found.size());
  for (const std::string& key : found) keys.emplace_back(key.data(), key.size());
  return keys;
}

}  // namespace

void bind_keyed_stores(nb::module_& module) {
  using Self = OwnedKeyedStore;
  bind_owned<KeyedStore>(module, "KeyedStore")
      .def_static(
          "open",
          [](const Owned<Namespace>& ns, std::string_view name, std::uint64_t host_memory) {
            return own(KeyedStore(*ns, name, host_memory));
          },
          WithoutGil())
      .def_static(
          "provide",
          [](const Owned<Namespace>& ns, std::string_view name,
             std::optional<std::uint64_t> capacity, std::optional<bool> cache) {
            KeyedStore::open_or_create(*ns, name, {capacity, cache});
          },
          nb::arg("ns"), nb::arg("name"), nb::arg("capacity").none(), nb::arg("cache").none(),
          WithoutGil())
      .def_prop_ro("version", [](const Self& self) { return Handles::state(*self)->key.id; })
      .def(
          "capacity", [](const Self& self) { return self->capacity(); }, WithoutGil())
      .def(
          "is_cache", [](const Self& self) { return self->is_cache(); }, WithoutGil())
      .def("size", [](const Self& self) { return interruptibly([&] { return self->size(); }); })
      .def("keys", &keys_with_prefix)
      .def(
          "contains",
          [](const Self& self, const nb::bytes& key, bool is_use) {
            const std::string_view name(key.c_str(), key.size());
            return interruptibly([&] { return is_use ? self->touch(name) : self->contains(name); });
          })
      .def("get", &get_values)
      .def("get_into", &get_into_host)
      .def("get_into_gpu", &get_into_gpu)
      .def("put", &put_values)
      .def("put_from_gpu", &put_from_gpu)
      .def("erase",
           [](const Self& self, const Keys& keys) {
             const std::vector<std::string_view> names = views_of(keys);
             return interruptibly([&] { return self->erase(names); });
           })
      .def("clear", [](const Self& self) { self->clear(); }, WithoutGil());
}

}  // namespace pmgpu::python
