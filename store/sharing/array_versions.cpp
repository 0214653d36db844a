#include "store/sharing/array_versions.hpp"

#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/handles.hpp"

namespace pmgpu::detail {
namespace {

std::shared_ptr<const PendingLog> log_for(const StoredArray& array, const Catalog& catalog) {
  try {
    return array.store()->pending_log(catalog);
  } catch (const Error& error) {
    fail(error.code(),
         "array {} in {} may hold half of a batch whose log cannot be read; run `pmgpu check "
         "--repair`: {}",
         quote(array.name()), quote(array.store()->name()), error.what());
  }
}

}  // namespace

Array handle_of(std::shared_ptr<Store> store, std::string name, ArrayRecord record) {
  auto array = std::make_shared<StoredArray>(std::move(store), std::move(name), std::move(record));
  array->follow_changes();
  return Handles::wrap<Array>(std::move(array));
}

ReadHold hold_for_reading(const Array& array, Yield yield) {
  const StoredArray& handle = *Handles::state(array);
  if (!handle.follows_changes()) return nullptr;
  return hold_off_changes(*handle.store(), handle.record().id, yield);
}

std::shared_ptr<const StoredArray> current_version(const Array& array) {
  const auto& handle = Handles::state(array);
  if (!handle->follows_changes()) return handle;
  static_cast<void>(handle->medium());  // a forked child must not take the locks that follow
  Revisions& revisions = handle->store()->revisions();
  for (;;) {
    const auto [state, catalog] = revisions.news_of(handle->record());
    // One that was removed while its log was stuck has lost that log.
    const bool has_log =
        state.log == LogState::pending && catalog->find(handle->record().id).second != nullptr;
    if (state == handle->record().in_place && !has_log) return handle;
    auto log = has_log ? log_for(*handle, *catalog) : nullptr;
    if (has_log && !log) continue;
    ArrayRecord record = handle->record();
    record.in_place = state;
    return std::make_shared<const StoredArray>(handle->store(), handle->name(), std::move(record),
                                               std::move(log));
  }
}

bool may_change_soon(const Array& array) {
  const StoredArray& handle = *Handles::state(array);
  return handle.medium().locks().held_by_others(kWriterLock) &&
         handle.store()->revisions().news_of(handle.record()).state.revision > 0;
}

Array fixed_version(const Array& array, ReadHold hold) {
  if (!Handles::state(array)->follows_changes()) return array;
  auto state = std::make_shared<StoredArray>(*current_version(array));
  state->stay_while(std::move(hold));
  return Handles::wrap<Array>(std::move(state));
}

void hold_together(const std::vector<Array*>& arrays) {
  const Array* changed = nullptr;
  for (Array* const array : arrays) {
    const std::uint64_t revision = Handles::state(*array)->record().in_place.revision;
    *array = held(*array);
    if (Handles::state(*array)->record().in_place.revision != revision) changed = array;
  }
  if (changed == nullptr || arrays.size() == 1) return;
  std::set<std::uint64_t> live;
  for_each_stored_array(*Handles::state(*changed)->store()->revisions().newest_catalog(),
                        [&](std::string_view, const ArrayRecord& array) { live.insert(array.id); });
  for (const Array* const array : arrays) {
    if (live.contains(Handles::state(*array)->record().id)) continue;
    fail(Errc::changed,
         "since the namespace was opened, array {} has been replaced and {} changed in place; open "
         "it anew",
         quote(array->name()), quote(changed->name()));
  }
}

}  // namespace pmgpu::detail
