#include "store/format/catalog_edit.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

ObjectRecord& unshare(std::shared_ptr<ObjectRecord>& object) {
  if (object.use_count() > 1) object = std::make_shared<ObjectRecord>(*object);
  return *object;
}

void apply_in_place(const InPlaceEdit& edit, std::uint64_t generation, InPlace& state) {
  state.unsealed = edit.unsealed.value_or(state.unsealed);
  state.log = edit.log.value_or(state.log);
  state.mark = edit.mark.value_or(state.mark);
  if (edit.revises) state.revision = generation;
  if (edit.begins_edit) state.edited = generation;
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
      apply_in_place(change.mapped(), generation, unshare(object).arrays.at("").in_place);
  }
  if (!edit.in_place.empty()) fail(Errc::not_found, "the array has been removed or replaced");
  return objects;
}

/// Dates the places that readers see from now on, and returns those that they no longer do.
std::vector<RetiredArray> date_places(const Catalog& last, ObjectRecords& objects,
                                      std::uint64_t generation) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, const ArrayRecord*> shown;
  for (const auto& [name, object] : objects) {
    const auto old = last.object(name);
    if (!old) continue;
    for (const auto& [member, array] : old->arrays) shown[{array.id, array.data_offset}] = &array;
  }
  for (auto& [name, object] : objects) {
    if (!object) continue;
    for (auto& [member, array] : unshare(object).arrays) {
      const auto staying = shown.extract({array.id, array.data_offset});
      array.placed = staying ? staying.mapped()->placed : generation;
    }
  }
  std::vector<RetiredArray> retired;
  for (const auto& [place, array] : shown) {
    // A slide begins only with no earlier reader, and later ones read nothing once it has gone on.
    if (array->slide.moved > 0) continue;
    for (const Extent run : array->runs()) {
      retired.push_back({std::min(array->placed, generation - 1), generation, run, array->id,
                         array->data_offset, array->in_place, array->reservations});
    }
  }
  return retired;
}

}  // namespace

const ObjectRecord* CatalogEdit::find(const Catalog& last, std::string_view name) const {
  const auto found = objects.find(name);
  return found != objects.end() ? found->second.get() : last.object(name).get();
}

Delta apply_edit(const Catalog& last, CatalogEdit edit, std::uint64_t generation) {
  Delta delta{last, objects_after(last, edit, generation)};
  delta.retired = date_places(last, delta.objects, generation);
  delta.catalog.replace({delta.objects.begin(), delta.objects.end()});
  if (edit.retires_redo_log || edit.redo_log) delta.catalog.redo_log = std::move(edit.redo_log);
  return delta;
}

}  // namespace pmgpu::detail
