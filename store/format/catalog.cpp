#include "store/format/catalog.hpp"

namespace pmgpu::detail {
namespace {

std::uint64_t space_of(const ArrayRecord& array) {
  return array.stored_bytes() + array.slide.distance;
}

}  // namespace

std::shared_ptr<ObjectRecord> Catalog::object(std::string_view name) const {
  const auto* const found = objects_.find(name);
  return found != nullptr ? *found : nullptr;
}

std::pair<const std::string*, const ArrayRecord*> Catalog::find(std::uint64_t id) const {
  const std::string* const name = names_.find(id);
  return {name, name != nullptr ? objects_.at(*name)->plain_array() : nullptr};
}

std::vector<ArrayKey> Catalog::keys() const {
  std::vector<ArrayKey> all;
  for (const auto& [name, object] : objects_) {
    for (const auto& [member, array] : object->arrays) all.push_back({name, member, false});
    for (const auto& [member, array] : object->aside) all.push_back({name, member, true});
  }
  return all;
}

const ArrayRecord& Catalog::at(const ArrayKey& key) const {
  const ObjectRecord& object = *objects_.at(key.object);
  return (key.aside ? object.aside : object.arrays).at(key.member);
}

BytesByDevice Catalog::stored_bytes() const {
  BytesByDevice bytes = bytes_of_objects_;
  if (!redo_log) return bytes;
  for (const unsigned device : redo_log->devices()) bytes[device] += space_of(*redo_log);
  return bytes;
}

BytesByDevice Catalog::snapshot_bytes() const {
  std::map<std::uint64_t, std::uint64_t> kept;  // by data offset
  const auto add = [&](const ArrayRecord& copy) { kept[copy.data_offset] = space_of(copy); };
  const auto remove = [&](const ArrayRecord& copy) { kept.erase(copy.data_offset); };
  for (const auto& [key, object] : snapshots.older()) {
    if (!object) continue;
    for (const auto& [member, array] : object->arrays) for_each_copy(array, add);
  }
  if (!kept.empty()) {
    for_each_stored_array(
        *this, [&](std::string_view, const ArrayRecord& array) { for_each_copy(array, remove); });
  }
  BytesByDevice bytes{};
  for (const auto& [offset, taken] : kept) bytes[device_of(offset)] += taken;
  for (const auto& [key, saved] : snapshots.saved())
    bytes[device_of(saved->place.offset)] += saved->place.bytes;
  return bytes;
}

void Catalog::add_stamp(std::uint64_t first_generation, std::uint64_t stamp) {
  constexpr std::size_t kMostStamps = 256;
  stamps.set(first_generation, stamp);
  if (stamps.size() > kMostStamps) stamps.erase(std::uint64_t{stamps.begin()->first});
}

std::uint64_t Catalog::stamp_of(std::uint64_t commit) const {
  const auto* const writer = stamps.last_below(commit + 1);
  return writer != nullptr ? writer->second : 0;
}

Catalog Catalog::as_of(std::uint64_t snapshot) const {
  const ObjectRecords changed = snapshots.changed_since(snapshot);
  Catalog past = *this;
  past.generation = snapshot;
  past.replace({changed.begin(), changed.end()});
  past.redo_log.reset();
  return past;
}

void Catalog::replace(std::vector<Objects::Entry> changes) {
  // All go first, since an array may come back under another name.
  for (const auto& [name, object] : changes) {
    const auto* const old = objects_.find(name);
    if (old == nullptr) continue;
    forget(**old);
    const ArrayRecord* const was = (*old)->plain_array();
    const ArrayRecord* const is = object ? object->plain_array() : nullptr;
    if (was != nullptr && (is == nullptr || is->id != was->id)) names_.erase(was->id);
  }
  for (const auto& [name, object] : changes) {
    if (object) index(name, *object);
  }
  if (objects_.empty()) {
    std::erase_if(changes, [](const Objects::Entry& change) { return !change.second; });
    objects_ = Objects(std::move(changes));
    return;
  }
  for (auto& [name, object] : changes)
    object ? objects_.set(std::move(name), std::move(object)) : objects_.erase(name);
}

void Catalog::index(const std::string& name, const ObjectRecord& object) {
  for_each_array(object, [&](const ArrayRecord& array) {
    for (const unsigned device : array.devices()) bytes_of_objects_[device] += space_of(array);
    if (array.slide) slides_[array.id] = &array;
    if (array.slab) slabs_.set(array.id, name);
  });
  const ArrayRecord* const array = object.plain_array();
  if (array == nullptr) return;
  if ((mode_ == Mode::write || array->has_changed()) && !names_.contains(array->id))
    names_.set(array->id, name);
  if (array->in_place.log == LogState::pending) pending_.insert(array->id);
  if (array->in_place.unsealed.bytes > 0) unsealed_.insert(array->id);
}

void Catalog::forget(const ObjectRecord& object) {
  for_each_array(object, [&](const ArrayRecord& array) {
    for (const unsigned device : array.devices()) bytes_of_objects_[device] -= space_of(array);
    slides_.erase(array.id);
    if (array.slab) slabs_.erase(array.id);
  });
  if (const ArrayRecord* const array = object.plain_array()) {
    pending_.erase(array->id);
    unsealed_.erase(array->id);
  }
}

}  // namespace pmgpu::detail
