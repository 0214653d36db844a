#include "store/revisions.hpp"

#include <algorithm>

namespace pmgpu::detail {
namespace {

std::map<std::uint64_t, const ArrayRecord*> changed_arrays(const Catalog& catalog) {
  std::map<std::uint64_t, const ArrayRecord*> changed;
  for_each_stored_array(catalog, [&](std::string_view, const ArrayRecord& array) {
    if (array.in_place.revision > 0) changed.emplace(array.id, &array);
  });
  return changed;
}

}  // namespace

void Revisions::learn(const Catalog& catalog) {
  const auto changed = changed_arrays(catalog);
  const std::scoped_lock guard(mutex_);
  for (const auto& [id, array] : changed) changed_[id] = array->in_place;
  for (const RemovedArray& array : catalog.removed) changed_[array.id].revision = array.revision;
}

void Revisions::learn(const Snapshot& snapshot) {
  learn(snapshot.catalog);
  const std::scoped_lock guard(mutex_);
  std::copy_n(snapshot.superblock_pages[0].begin(), seen_.size(), seen_.begin());
}

void Revisions::catch_up() {
  Header now{};
  if (!try_read(medium_, kSuperblockOffsets[0], now)) now = {};
  const auto is_known = [&] {
    const std::scoped_lock guard(mutex_);
    return now == seen_;
  };
  if (is_known()) return;
  const std::scoped_lock alone(catching_up_);
  if (is_known()) return;
  try {
    learn(read_snapshot(medium_, Pin::no));
  } catch (const Error& error) {
    // No writer gets past damaged metadata either, and this reader may be the way to save the data.
    if (error.code() != Errc::damaged && error.code() != Errc::not_a_namespace) throw;
  }
}

std::uint64_t Revisions::newest(std::uint64_t id) {
  if (mode_ == Mode::read) catch_up();
  const std::scoped_lock guard(mutex_);
  const auto found = changed_.find(id);
  return found == changed_.end() ? 0 : found->second.revision;
}

std::optional<InPlace> Revisions::as_written(std::uint64_t id) const {
  if (mode_ == Mode::read) return std::nullopt;
  const std::scoped_lock guard(mutex_);
  const auto found = changed_.find(id);
  return found == changed_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<RemovedArray> removed_but_still_read(const Catalog& last, const Catalog& next,
                                                 const RangeLocks& locks) {
  std::vector<RemovedArray> removed = last.removed;
  const auto staying = changed_arrays(next);
  for (const auto& [id, array] : changed_arrays(last)) {
    if (!staying.contains(id))
      removed.push_back({id, array->in_place.revision, array->data_offset});
  }
  std::erase_if(removed, [&](const RemovedArray& array) {
    return !locks.held_by_others({array.data_offset, 1});
  });
  return removed;
}

}  // namespace pmgpu::detail
