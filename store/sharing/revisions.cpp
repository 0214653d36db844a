#include "store/sharing/revisions.hpp"

#include <algorithm>

namespace pmgpu::detail {
namespace {

std::map<std::uint64_t, const ArrayRecord*> changed_arrays(const Catalog& catalog) {
  std::map<std::uint64_t, const ArrayRecord*> changed;
  for_each_stored_array(catalog, [&](std::string_view, const ArrayRecord& array) {
    if (array.in_place != InPlace{}) changed.emplace(array.id, &array);
  });
  return changed;
}

}  // namespace

void Revisions::learn(std::shared_ptr<const Catalog> catalog) {
  const std::scoped_lock guard(mutex_);
  slid_bytes_.clear();
  for_each_stored_array(*catalog, [&](std::string_view, const ArrayRecord& array) {
    if (array.slide) slid_bytes_[array.id] = array.slide.moved;
    if (array.in_place != InPlace{}) changed_[array.id] = {array.in_place, array.data_offset};
  });
  for (const RemovedArray& array : catalog->removed)
    changed_[array.id] = {{.revision = array.revision}, array.data_offset};
  catalog_.swap(catalog);
}

void Revisions::learn(std::shared_ptr<const Catalog> catalog,
                      const std::array<Page, 2>& superblock_pages) {
  learn(std::move(catalog));
  const std::scoped_lock guard(mutex_);
  std::copy_n(superblock_pages[0].begin(), seen_.size(), seen_.begin());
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
    StoredState state = read_stored_state(medium_, Pin::no);
    learn(std::make_shared<const Catalog>(std::move(state.catalog)), state.superblock_pages);
  } catch (const Error& error) {
    // No writer gets past damaged metadata either, and this reader may be the way to save the data.
    if (error.code() != Errc::damaged && error.code() != Errc::not_a_namespace) throw;
  }
}

std::unique_lock<std::mutex> Revisions::look() {
  if (mode_ == Mode::read) catch_up();
  return std::unique_lock(mutex_);
}

Revisions::News Revisions::news_of(const ArrayRecord& array) {
  const auto guard = look();
  const auto found = changed_.find(array.id);
  const bool is_there = found != changed_.end() && found->second.data_offset == array.data_offset &&
                        found->second.state.revision != RemovedArray::kUnreadable;
  return {is_there ? found->second.state : array.in_place, catalog_};
}

bool Revisions::has_changed(const ArrayRecord& array) {
  const auto guard = look();
  const auto found = changed_.find(array.id);
  return found != changed_.end() && found->second.state.revision > array.in_place.revision;
}

bool Revisions::has_moved(const ArrayRecord& array) {
  const auto guard = look();
  const auto found = slid_bytes_.find(array.id);
  return found == slid_bytes_.end() || found->second != array.slide.moved;
}

std::shared_ptr<const Catalog> Revisions::newest_catalog() {
  const auto guard = look();
  return catalog_;
}

void Revisions::note_long_edit(std::uint64_t id) {
  const auto guard = look();
  if (const auto found = changed_.find(id); found != changed_.end())
    long_edits_[id] = found->second.state.edited;
}

bool Revisions::is_in_long_edit(std::uint64_t id) {
  const auto guard = look();
  const auto noted = long_edits_.find(id);
  return noted != long_edits_.end() && noted->second == changed_.at(id).state.edited;
}

std::vector<RemovedArray> removed_but_still_read(const Catalog& last, const Catalog& next,
                                                 const RangeLocks& locks) {
  std::vector<RemovedArray> removed = last.removed;
  const auto staying = changed_arrays(next);
  for (const auto& [id, array] : changed_arrays(last)) {
    if (staying.contains(id)) continue;
    const InPlace& state = array->in_place;
    const bool has_sums = state.unsealed.bytes == 0 && state.log == LogState::none;
    removed.push_back(
        {id, has_sums ? state.revision : RemovedArray::kUnreadable, array->data_offset});
  }
  std::erase_if(removed, [&](const RemovedArray& array) {
    return !locks.held_by_others({array.data_offset, 1});
  });
  return removed;
}

}  // namespace pmgpu::detail
