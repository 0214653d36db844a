#include "store/sharing/array_versions.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/handles.hpp"
#include "store/snapshots/snapshot_hold.hpp"

namespace pmgpu::detail {
namespace {

constexpr double kAppendPatienceSeconds = 1;

std::shared_ptr<const PendingLog> log_for(Store& store, const std::string& name,
                                          const Catalog& catalog) {
  try {
    return store.pending_log(catalog);
  } catch (const Error& error) {
    fail(error.code(),
         "array {} in {} may hold half of a batch whose log cannot be read; run `pmgpu check "
         "--repair`: {}",
         quote(name), quote(store.name()), error.what());
  }
}

/// Whether all that `news` tells of is appends, which leave the handle's own rows alone.
bool is_only_longer(const ArrayRecord& own, const Revisions::News& news) {
  InPlace state = news.state;
  state.log = LogState::none;
  return news.record && news.record->bytes > own.bytes && state == own.in_place &&
         news.state.log != LogState::lost;
}

/// The record that the handle's array has in `news`.
ArrayRecord followed(const ArrayRecord& own, const Revisions::News& news) {
  if (!news.record) return own;
  ArrayRecord record = *news.record;
  record.attributes = own.attributes;
  if (record.reservations.empty()) record.reservations = own.reservations;
  // One that was announced after this reader came is called off.
  if (!own.slide) record.slide = {};
  return record;
}

DeviceMask shared_copies(const ArrayRecord& one, const ArrayRecord& other) {
  DeviceMask shared;
  for (const unsigned device : one.devices()) {
    if (one.data_offset_on(device) == other.data_offset_on(device))
      shared |= DeviceMask::of(device);
  }
  return shared;
}

bool has_writer(Store& store) {
  return store.mode() == Mode::write || store.locks().held_by_others(kWriterLock);
}

Array passing_in(const std::shared_ptr<SnapshotHold>& snapshot, const Array& array) {
  const StoredArray& handle = *Handles::state(array);
  if (!handle.follows_changes()) return array;
  Revisions& revisions = handle.store()->revisions();
  const ArrayRecord record =
      followed(handle.record(), revisions.news_of(handle.record(), snapshot->catalog()));
  if (record.in_place.unsealed.bytes > 0 || revisions.has_changed(record, snapshot->catalog()))
    return held(array);
  auto version =
      std::make_shared<StoredArray>(*version_in(snapshot, handle.store(), handle.name(), record));
  version->hide_rows_past(handle.record());
  return Handles::wrap<Array>(std::move(version));
}

void require_of_one_commit(const std::vector<Array*>& arrays, const Array& changed,
                           const Catalog& catalog) {
  std::set<std::uint64_t> live;
  for_each_stored_array(catalog,
                        [&](std::string_view, const ArrayRecord& array) { live.insert(array.id); });
  for (const Array* const array : arrays) {
    if (live.contains(Handles::state(*array)->record().id)) continue;
    fail(Errc::changed,
         "since the namespace was opened, array {} has been replaced and {} changed in place; open "
         "it anew",
         quote(array->name()), quote(changed.name()));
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
  if (!handle.follows_changes() || handle.store()->snapshot()) return nullptr;
  return hold_off_changes(*handle.store(), handle.record().id, yield);
}

std::shared_ptr<const StoredArray> version_in(const std::shared_ptr<SnapshotHold>& snapshot,
                                              const std::shared_ptr<Store>& store,
                                              const std::string& name, const ArrayRecord& record) {
  ArrayRecord shown = record;
  std::shared_ptr<const PendingLog> log;
  const auto news = store->revisions().news_of(record);
  if (snapshot->catalog() && snapshot->catalog()->pending().contains(record.id)) {
    log = log_for(*store, name, *snapshot->catalog());
    const bool is_lost = !log && store->revisions().news_of(record).state.log == LogState::lost;
    if (!log) shown.in_place.log = is_lost ? LogState::lost : LogState::none;
  } else if (news.record && news.catalog->pending().contains(record.id) && !has_writer(*store)) {
    const DeviceMask shared = shared_copies(record, *news.record);
    // No blocks are saved for a copy that the live array has left, so its log must not reach one.
    if ((record.devices() - shared) & store->devices().durable()) {
      shown.keep_only(record.devices() - shared);
    } else if (shared) {
      shown.keep_only(shared);
      // An append saves nothing, and a power cut may have torn the block and the page that it
      // shares.
      try {
        log = store->pending_log(*news.catalog);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): checksums tell if it was needed
      }
    }
  }
  auto version = std::make_shared<StoredArray>(store, name, std::move(shown), std::move(log));
  version->read_from(snapshot);
  return version;
}

std::shared_ptr<const StoredArray> current_version(const Array& array) {
  const auto& handle = Handles::state(array);
  if (!handle->follows_changes()) return handle;
  handle->store()->require_own_process();  // before the locks that follow
  const std::shared_ptr<Store>& store = handle->store();
  const ArrayRecord& own = handle->record();
  if (store->snapshot()) return version_in(store->snapshot(), store, handle->name(), own);
  for (;;) {
    Revisions::News news = store->revisions().news_of(own);
    if (is_only_longer(own, news)) return handle;
    // One that was removed while its log was stuck has lost that log.
    const auto has_log = [&] { return news.record && news.catalog->pending().contains(own.id); };
    // An append does not wait for holds, and is over sooner than its log is read.
    if (has_log() && store->view_locks()->is_raised(changing_flag(own.id))) {
      wait_while(
          [&] {
            news = store->revisions().news_of(own);
            return has_log();
          },
          kAppendPatienceSeconds);
    }
    if (news.state == own.in_place && !has_log()) return handle;
    auto log = has_log() ? log_for(*store, handle->name(), *news.catalog) : nullptr;
    if (has_log() && !log) continue;
    auto version =
        std::make_shared<StoredArray>(store, handle->name(), followed(own, news), std::move(log));
    version->hide_rows_past(own);
    return version;
  }
}

bool may_change_soon(const Array& array) {
  const StoredArray& handle = *Handles::state(array);
  return handle.store()->locks().held_by_others(kWriterLock) &&
         (handle.store()->snapshot() ||
          handle.store()->revisions().news_of(handle.record()).state.revision > 0);
}

Array fixed_version(const Array& array, ReadHold hold) {
  if (!Handles::state(array)->follows_changes()) return array;
  auto state = std::make_shared<StoredArray>(*current_version(array));
  state->stay_while(std::move(hold));
  return Handles::wrap<Array>(std::move(state));
}

Array passing(const Array& array) {
  if (!Handles::state(array)->follows_changes()) return array;
  if (Handles::state(array)->record().is_small()) {
    auto version = std::make_shared<StoredArray>(*current_version(array));
    if (version->record().is_small()) {
      version->read_from(nullptr);
      return Handles::wrap<Array>(std::move(version));
    }
  }
  Array own = array;
  pass_together({&own});
  return own;
}

void pass_together(const std::vector<Array*>& arrays) {
  const std::shared_ptr<Store> store = Handles::state(*arrays.front())->store();
  if (store->snapshot()) {
    for (Array* const array : arrays) *array = fixed_version(*array, nullptr);
    return;
  }
  std::vector<std::uint64_t> ids;
  ids.reserve(arrays.size());
  for (const Array* const array : arrays) ids.push_back(Handles::state(*array)->record().id);
  const auto snapshot = std::make_shared<SnapshotHold>(*store, ids);
  snapshot->settle(*store, store->revisions().newest_catalog());

  const Array* changed = nullptr;
  for (Array* const array : arrays) {
    const std::uint64_t revision = Handles::state(*array)->record().in_place.revision;
    *array = passing_in(snapshot, *array);
    if (Handles::state(*array)->record().in_place.revision != revision) changed = array;
  }
  if (changed == nullptr || arrays.size() == 1) return;
  const bool has_waited = std::ranges::any_of(arrays, [&](const Array* array) {
    return Handles::state(*array)->record().in_place.revision > snapshot->catalog()->generation;
  });
  require_of_one_commit(arrays, *changed,
                        has_waited ? *store->revisions().newest_catalog() : *snapshot->catalog());
}

}  // namespace pmgpu::detail
