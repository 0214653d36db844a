#include "store/format/catalog_edit.hpp"

#include "base/error.hpp"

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

}  // namespace

const ObjectRecord* CatalogEdit::find(const Catalog& last, std::string_view name) const {
  for (const ObjectRecords* const among : {&objects, &last.objects}) {
    if (const auto found = among->find(name); found != among->end()) return found->second.get();
  }
  return nullptr;
}

Catalog apply_edit(const Catalog& last, CatalogEdit edit, std::uint64_t generation) {
  Catalog next = last;
  for (auto& [name, object] : edit.objects) {
    next.objects.erase(name);
    if (object) next.objects.emplace(name, std::move(object));
  }
  for (const auto& [name, version] : edit.layout_versions)
    unshare(next.objects.at(name)).layout_version = version;
  for (auto& [key, array] : edit.arrays) {
    ObjectRecord& object = unshare(next.objects.at(key.object));
    (key.aside ? object.aside : object.arrays)[key.member] = std::move(array);
  }
  for (auto& [name, object] : next.objects) {
    if (edit.in_place.empty()) break;
    const ArrayRecord* const array = object->plain_array();
    if (array == nullptr) continue;
    if (const auto change = edit.in_place.extract(array->id))
      apply_in_place(change.mapped(), generation, unshare(object).arrays.at("").in_place);
  }
  if (!edit.in_place.empty()) fail(Errc::not_found, "the array has been removed or replaced");
  if (edit.retires_redo_log || edit.redo_log) next.redo_log = std::move(edit.redo_log);
  return next;
}

}  // namespace pmgpu::detail
