#include <pmgpu/namespace.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/commit/changes.hpp"
#include "store/devices/membership.hpp"
#include "store/devices/placing.hpp"
#include "store/handles.hpp"
#include "store/in_place/array_edit.hpp"
#include "store/media.hpp"
#include "store/snapshots/named_snapshots.hpp"
#include "store/upkeep/check.hpp"

namespace pmgpu {

using namespace detail;

Namespace Namespace::create(const std::filesystem::path& path, const CreateOptions& options) {
  return Namespace(create_store(path, options));
}

Namespace Namespace::open(const std::filesystem::path& path, Mode mode,
                          const std::vector<std::filesystem::path>& devices) {
  return Namespace(open_store(path, mode, {devices}));
}

Namespace Namespace::open_snapshot(const std::filesystem::path& path, std::string_view snapshot,
                                   const std::vector<std::filesystem::path>& devices) {
  const auto store = open_store(path, Mode::read, {devices});
  store->show_snapshot(snapshot);
  return Namespace(store);
}

Namespace Namespace::open_or_create(const std::filesystem::path& path,
                                    const std::vector<std::filesystem::path>& devices) {
  try {
    if (!is_occupied(path)) return create(path);
  } catch (const Error& error) {
    if (error.code() != Errc::already_exists) throw;  // otherwise another process was first
  }
  return open(path, Mode::write, devices);
}

const std::shared_ptr<Store>& detail::store_of(const Namespace& ns) {
  const auto& store = Handles::state(ns);
  if (!store) fail(Errc::invalid_argument, "this namespace handle has been moved from");
  return store;
}

Store& Namespace::store() const { return *store_of(*this); }

NamespaceInfo Namespace::info() const { return store().info(); }

std::vector<ObjectInfo> Namespace::list() const {
  const auto catalog = store().catalog();
  std::vector<ObjectInfo> objects;
  for (const auto& [name, object] : catalog->objects())
    objects.push_back(store().describe(name, *object));
  return objects;
}

ObjectInfo Namespace::describe(std::string_view name) const {
  return store().describe(std::string(name),
                          *find_object(store().name(), *store().catalog(), name));
}

bool Namespace::contains(std::string_view name) const {
  return store().catalog()->objects().contains(name);
}

Array Namespace::array(std::string_view name) const {
  return handle_of(state_, std::string(name),
                   find_plain_array(store().name(), *store().catalog(), name));
}

Group Namespace::group(std::string_view name) const {
  auto object = find_object(store().name(), *store().catalog(), name);
  if (object->kind == kArrayKind) {
    fail(Errc::wrong_type, "{} is a plain array, not a graph or other group", quote(name));
  }
  return Handles::wrap<Group>(std::make_shared<const StoredObject>(
      StoredObject{state_, std::string(name), std::move(object)}));
}

Transaction Namespace::begin() {
  return Handles::wrap<Transaction>(std::make_unique<Changes>(store().shared_from_this()));
}

Edit Namespace::edit(std::string_view name, const EditOptions& options) {
  return Handles::wrap<Edit>(std::make_unique<EditHold>(store().shared_from_this(), name, options));
}

void Namespace::snapshot(std::string_view name) { create_snapshot(store(), name); }

std::vector<SnapshotInfo> Namespace::snapshots() const {
  const auto catalog = store().catalog();
  std::vector<SnapshotInfo> all;
  for (const auto& [generation, snapshot] : catalog->snapshots.named()) {
    all.push_back(
        {snapshot.name, generation, std::chrono::sys_seconds(std::chrono::seconds(snapshot.time))});
  }
  return all;
}

void Namespace::remove_snapshot(std::string_view name) { detail::remove_snapshot(store(), name); }

void Namespace::restore(std::string_view snapshot) {
  restore_snapshot(store().shared_from_this(), snapshot);
}

PlaceReport Namespace::attach(const std::filesystem::path& device, const AttachOptions& options) {
  return attach_device(store(), device, options);
}

PlaceReport Namespace::detach(const std::filesystem::path& device, const Progress& progress) {
  return detach_device(store(), device, progress);
}

PlaceReport Namespace::place(const PlaceOptions& options) {
  return place_objects(store(), options);
}

CheckReport Namespace::check(const CheckOptions& options) const {
  return check_store(store().shared_from_this(), options);
}

}  // namespace pmgpu
