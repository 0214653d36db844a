#include "store/format/catalog_edit.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

ObjectRecord& unshare(std::shared_ptr<ObjectRecord>& object) {
  if (object.use_count() > 1) object = std::make_shared<ObjectRecord>(*object);
  return *object;
}

DeviceMask volatile_in(const Catalog& catalog) {
  return catalog.devices ? volatile_devices(*catalog.devices) : DeviceMask();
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
    const auto change = edit.in_place.extract(array->id);
    if (!change) continue;
    ArrayRecord& changed = unshare(object).arrays.at("");
    apply_in_place(change.mapped(), generation, changed);
    if (changed.devices() - edit.absent - volatile_in(last))
      changed.keep_only(changed.devices() - edit.absent);
  }
  if (!edit.in_place.empty()) fail(Errc::not_found, "the array has been removed or replaced");
  return objects;
}

/// The copies on these devices.
void retire(const ArrayRecord& array, DeviceMask devices, const std::vector<ArrayRecord>& last,
            Delta& delta) {
  const std::uint64_t generation = delta.catalog.generation;
  for_each_copy(array, devices, [&](const ArrayRecord& copy) {
    for (const Extent run : copy.runs()) {
      delta.retired.push_back(
          {std::min(array.appeared, generation - 1), generation, run, last, array.reservations});
    }
  });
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

DeviceMask copies_dropped(const ArrayRecord& old, const ArrayRecord& array) {
  DeviceMask dropped;
  for (const unsigned device : old.devices()) {
    if (old.data_offset_on(device) != array.data_offset_on(device))
      dropped |= DeviceMask::of(device);
  }
  return dropped;
}

/// Gives `array` the dates of the copies that `old` had too, and retires the others.
void carry_dates(const ArrayRecord& old, ArrayRecord& array, Delta& delta) {
  array.appeared = old.appeared;
  const auto carry = [&](std::uint64_t offset, std::uint64_t placed) {
    if (std::uint64_t* const own = array.placed_at(offset)) *own = placed;
  };
  carry(old.data_offset, old.placed);
  for (const Replica& replica : old.replicas) carry(replica.data_offset, replica.placed);
  // A slide begins only with no earlier reader, and later ones read nothing once it has gone on.
  if (old.slide.moved == 0) retire(old, copies_dropped(old, array), {}, delta);
}

/// Dates the places that readers see from now on, and retires those that they no longer do.
void date_places(const Catalog& last, bool has_dates, Delta& delta) {
  const std::uint64_t generation = delta.catalog.generation;
  std::map<std::uint64_t, const ArrayRecord*> shown;
  for (const auto& [name, object] : delta.objects) {
    const auto old = last.object(name);
    if (!old) continue;
    for (const auto& [member, array] : old->arrays) shown[array.id] = &array;
  }
  const auto date = [&](ArrayRecord& array) {
    if (!has_dates) {
      array.appeared = array.placed = generation;
      for (Replica& replica : array.replicas) replica.placed = generation;
    }
    if (const auto known = shown.extract(array.id)) carry_dates(*known.mapped(), array, delta);
  };
  for (auto& [name, object] : delta.objects) {
    if (!object) continue;
    for (auto& [member, array] : unshare(object).arrays) date(array);
  }
  for (const auto& [id, array] : shown) {
    if (array->slide.moved == 0) retire(*array, DeviceMask::all(), last_state_of(*array), delta);
  }
}

/// Whether `now` has every place of `older`, and no other that a snapshot would keep.
bool have_one_place(const ObjectRecord& older, const ObjectRecord& now, DeviceMask unkept) {
  return std::ranges::equal(older.arrays, now.arrays, [&](const auto& was, const auto& is) {
    bool is_same = was.second.devices() == is.second.devices() - unkept;
    for_each_copy(was.second, [&](const ArrayRecord& copy) {
      is_same = is_same && is.second.has_copy_at(copy.data_offset);
    });
    return is_same;
  });
}

/// The next writer overwrites what is aside, and no blocks are saved for a volatile device.
void drop_what_no_snapshot_keeps(std::shared_ptr<ObjectRecord>& object, DeviceMask unkept) {
  if (!object->aside.empty()) unshare(object).aside.clear();
  if (!unkept) return;
  for (auto& [member, array] : unshare(object).arrays) array.keep_only(array.devices() - unkept);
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
                           object && have_one_place(**older, *object, volatile_in(last));
      if (is_back || (!*older && !object)) delta.snapshots.older[std::move(key)] = std::nullopt;
      continue;
    }
    std::shared_ptr<ObjectRecord> old = last.object(name);
    if (old) drop_what_no_snapshot_keeps(old, volatile_in(last));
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
        retire(array, DeviceMask::all(), {}, delta);
    }
  }
}

/// The places that snapshots have left.
void retire_older_places(const Catalog& last, Delta& delta) {
  for (const auto& [key, moved] : delta.snapshots.older) {
    for (const auto& [member, old] : last.snapshots.older().at(key)->arrays)
      retire(old, copies_dropped(old, moved.value_or(nullptr)->arrays.at(member)), {}, delta);
  }
}

/// Removing, moving and repairing do not.
bool stores_anything(const Catalog& last, const CatalogEdit& edit) {
  if (edit.only_places) return false;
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
  date_places(last, edit.restored || edit.moves_snapshots, delta);
  if (edit.retires_redo_log || edit.redo_log) next.redo_log = std::move(edit.redo_log);
  next.replace({delta.objects.begin(), delta.objects.end()});
  edit.moves_snapshots ? retire_older_places(last, delta)
                       : keep_older_objects(last, edit.restored, delta);
  for (const auto& [generation, snapshot] : delta.snapshots.named) {
    if (!snapshot) hand_down_older_objects(last, generation, delta);
  }
  next.snapshots.apply(delta.snapshots);
  return delta;
}

}  // namespace pmgpu::detail
