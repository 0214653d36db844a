#include "store/format/catalog_edit.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

ObjectRecord& unshare(std::shared_ptr<ObjectRecord>& object) {
  if (object.use_count() > 1) object = std::make_shared<ObjectRecord>(*object);
  return *object;
}

void apply_in_place(const InPlaceEdit& edit, std::uint64_t generation, ArrayRecord& array) {
  InPlace& state = array.in_place;
  state.unsealed = edit.unsealed.value_or(state.unsealed);
  state.log = edit.log.value_or(state.log);
  state.mark = edit.mark.value_or(state.mark);
  if (edit.revises) state.revision = generation;
  if (edit.begins_edit) state.edited = generation;
  if (edit.last_sum) array.keep_last_sum(*edit.last_sum);
  array.touch(generation, edit.touched);
}

/// The edited objects, by name.
ObjectRecords objects_after(const Catalog& last, CatalogEdit& edit, std::uint64_t generation) {
  ObjectRecords objects = std::move(edit.objects);
  for (auto& [key, array] : edit.arrays) {
    auto& shared = objects.try_emplace(key.object, last.object(key.object)).first->second;
    if (!shared) fail(Errc::not_found, "{} has been removed", quote(key.object));
    ObjectRecord& object = unshare(shared);
    (key.aside ? object.aside : object.arrays)[key.member] = std::move(array);
  }

  for (const auto& [id, change] : edit.in_place) {
    if (const std::string* const name = last.find(id).first)
      objects.try_emplace(*name, last.object(*name));
  }
  for (auto& [name, object] : objects) {
    const ArrayRecord* const array = object ? object->plain_array() : nullptr;
    if (array == nullptr) continue;
    if (const auto change = edit.in_place.extract(array->id))
      apply_in_place(change.mapped(), generation, unshare(object).arrays.at(""));
  }
  if (!edit.in_place.empty()) fail(Errc::not_found, "the array has been removed or replaced");
  return objects;
}

void retire(const ArrayRecord& array, std::uint64_t generation,
            const std::vector<ArrayRecord>& last, std::vector<RetiredArray>& retired) {
  for (const Extent run : array.runs()) {
    retired.push_back(
        {std::min(array.appeared, generation - 1), generation, run, last, array.reservations});
  }
}

/// What its readers must know once it is gone, if anything.
std::vector<ArrayRecord> last_state_of(const ArrayRecord& array) {
  if (!array.has_changed()) return {};
  ArrayRecord last = array;
  last.attributes.clear();
  last.history.clear();
  last.reservations.clear();
  last.slide = {};
  return {std::move(last)};
}

/// Dates the places that readers see from now on, and retires those that they no longer do.
void date_places(const Catalog& last, bool restores, Delta& delta) {
  const std::uint64_t generation = delta.catalog.generation;
  std::map<std::uint64_t, const ArrayRecord*> shown;
  for (const auto& [name, object] : delta.objects) {
    const auto old = last.object(name);
    if (!old) continue;
    for (const auto& [member, array] : old->arrays) shown[array.id] = &array;
  }
  const auto date = [&](ArrayRecord& array) {
    if (!restores) array.appeared = array.placed = generation;
    const auto known = shown.extract(array.id);
    if (!known) return;
    const ArrayRecord& old = *known.mapped();
    array.appeared = old.appeared;
    if (old.data_offset == array.data_offset) array.placed = old.placed;
    // A slide begins only with no earlier reader, and later ones read nothing once it has gone on.
    if (old.data_offset != array.data_offset && old.slide.moved == 0)
      retire(old, generation, {}, delta.retired);
  };
  for (auto& [name, object] : delta.objects) {
    if (!object) continue;
    for (auto& [member, array] : unshare(object).arrays) date(array);
  }
  for (const auto& [id, array] : shown) {
    if (array->slide.moved == 0) retire(*array, generation, last_state_of(*array), delta.retired);
  }
}

bool have_one_place(const ObjectRecord& one, const ObjectRecord& other) {
  const auto place = [](const auto& member) { return member.second.data_offset; };
  return std::ranges::equal(one.arrays, other.arrays, {}, place, place);
}

/// The newest snapshot keeps each object as it was before its first change.
void keep_older_objects(const Catalog& last, std::optional<std::uint64_t> restored, Delta& delta) {
  const auto* const newest = last.snapshots.named().last_below(delta.catalog.generation);
  if (newest == nullptr) return;
  for (const auto& [name, object] : delta.objects) {
    OlderKey key{newest->first, name};
    if (const auto* const older = last.snapshots.older().find(key)) {
      // A full namespace must have room for the commit that undoes removals.
      const bool is_back = restored == newest->first && !delta.catalog.redo_log && *older &&
                           object && have_one_place(**older, *object);
      if (is_back || (!*older && !object)) delta.snapshots.older[std::move(key)] = std::nullopt;
      continue;
    }
    std::shared_ptr<ObjectRecord> old = last.object(name);
    // The next writer overwrites that.
    if (old && !old->aside.empty()) unshare(old).aside.clear();
    if (old || object) delta.snapshots.older[std::move(key)] = std::move(old);
  }
}

/// The snapshot before takes over what it shows too, and the rest retires.
void hand_down_older_objects(const Catalog& last, std::uint64_t removed, Delta& delta) {
  const auto* const before = last.snapshots.named().last_below(removed);
  for (auto older = last.snapshots.older().lower_bound({removed, ""});
       older != std::default_sentinel && older->first.first == removed; ++older) {
    const auto& [key, object] = *older;
    if (before != nullptr &&
        !last.snapshots.older().contains(OlderKey{before->first, key.second})) {
      delta.snapshots.older[{before->first, key.second}] = object;
    } else if (object) {
      for (const auto& [member, array] : object->arrays)
        retire(array, delta.catalog.generation, {}, delta.retired);
    }
  }
}

/// Removing, moving and repairing do not.
bool stores_anything(const Catalog& last, const CatalogEdit& edit) {
  const auto differs = [&](const auto& entry) {
    const ArrayRecord& old = last.at(entry.first);
    return old.shape != entry.second.shape || old.attributes != entry.second.attributes;
  };
  return std::ranges::any_of(edit.objects, [](const auto& each) { return bool(each.second); }) ||
         std::ranges::any_of(edit.in_place, [](const auto& each) { return each.second.revises; }) ||
         std::ranges::any_of(edit.arrays, differs);
}

}  // namespace

const ObjectRecord* CatalogEdit::find(const Catalog& last, std::string_view name) const {
  const auto found = objects.find(name);
  return found != objects.end() ? found->second.get() : last.object(name).get();
}

std::vector<std::pair<std::string, ArrayRecord>> CatalogEdit::find(
    const Catalog& last, const std::set<std::uint64_t>& ids) const {
  std::vector<std::pair<std::string, ArrayRecord>> found;
  const auto add = [&](const std::string& name, const ArrayRecord& array) {
    const auto newer = arrays.find({name});
    found.emplace_back(name, newer != arrays.end() ? newer->second : array);
  };
  for (const std::uint64_t id : ids) {
    const auto [name, array] = last.find(id);
    if (array != nullptr && !objects.contains(*name)) add(*name, *array);
  }
  if (found.size() == ids.size()) return found;
  for (const auto& [name, object] : objects) {
    const ArrayRecord* const array = object ? object->plain_array() : nullptr;
    if (array != nullptr && ids.contains(array->id)) add(name, *array);
  }
  return found;
}

Delta apply_edit(const Catalog& last, CatalogEdit edit) {
  Delta delta{.catalog = last, .snapshots = std::move(edit.snapshots)};
  Catalog& next = delta.catalog;
  if (edit.backup) {
    next.backup = std::move(edit.backup);
  } else if (next.backup && stores_anything(last, edit)) {
    next.backup->is_changed = true;
  }
  delta.objects = objects_after(last, edit, ++next.generation);
  date_places(last, edit.restored.has_value(), delta);
  if (edit.retires_redo_log || edit.redo_log) next.redo_log = std::move(edit.redo_log);
  next.replace({delta.objects.begin(), delta.objects.end()});
  keep_older_objects(last, edit.restored, delta);
  for (const auto& [generation, snapshot] : delta.snapshots.named) {
    if (!snapshot) hand_down_older_objects(last, generation, delta);
  }
  next.snapshots.apply(delta.snapshots);
  return delta;
}

}  // namespace pmgpu::detail
