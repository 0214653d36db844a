#include "store/sharing/revisions.hpp"

#include <algorithm>

namespace pmgpu::detail {

void Revisions::learn(std::shared_ptr<const Catalog> catalog,
                      std::span<const RetiredArray> retired) {
  const std::scoped_lock guard(mutex_);
  for (const RetiredArray& array : retired) {
    if (array.in_place == InPlace{}) continue;
    Changed& last = retired_[array.id];
    // A new log has them by their places.
    if (array.in_place.revision >= last.state.revision) last = {array.in_place, array.data_offset};
  }
  catalog_.swap(catalog);
}

void Revisions::learn(const StoredState& state) {
  learn(std::make_shared<const Catalog>(state.catalog), state.retired);
  superblock_ = state.superblock;
  const std::scoped_lock guard(mutex_);
  std::copy_n(state.superblock_pages[0].begin(), seen_.size(), seen_.begin());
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
    const Commit known{superblock_, *catalog_};
    learn(read_stored_state(medium_, {.known = &known}));
  } catch (const Error& error) {
    // No writer gets past damaged metadata either, and this reader may be the way to save the data.
    if (error.code() != Errc::damaged && error.code() != Errc::not_a_namespace) throw;
  }
}

std::unique_lock<std::mutex> Revisions::look() {
  if (mode_ == Mode::read) catch_up();
  return std::unique_lock(mutex_);
}

std::optional<Revisions::Changed> Revisions::last_change(std::uint64_t id) const {
  if (const ArrayRecord* const array = catalog_->find(id).second) {
    if (array->in_place == InPlace{}) return std::nullopt;
    return Changed{array->in_place, array->data_offset};
  }
  const auto found = retired_.find(id);
  return found != retired_.end() ? std::optional(found->second) : std::nullopt;
}

Revisions::News Revisions::news_of(const ArrayRecord& array) {
  const auto guard = look();
  const auto last = last_change(array.id);
  return {last && last->data_offset == array.data_offset ? last->state : array.in_place, catalog_};
}

bool Revisions::has_changed(const ArrayRecord& array) {
  const auto guard = look();
  const auto last = last_change(array.id);
  return last && last->state.revision > array.in_place.revision;
}

bool Revisions::has_moved(const ArrayRecord& array) {
  const auto guard = look();
  const auto found = catalog_->slides().find(array.id);
  return found == catalog_->slides().end() || found->second->slide != array.slide ||
         found->second->data_offset != array.data_offset;
}

std::shared_ptr<const Catalog> Revisions::newest_catalog() {
  const auto guard = look();
  return catalog_;
}

Commit Revisions::newest_commit() {
  const std::scoped_lock alone(catching_up_);
  return {superblock_, *catalog_};
}

void Revisions::note_long_edit(std::uint64_t id) {
  const auto guard = look();
  if (const auto last = last_change(id)) long_edits_[id] = last->state.edited;
}

bool Revisions::is_in_long_edit(std::uint64_t id) {
  const auto guard = look();
  const auto noted = long_edits_.find(id);
  const auto last = last_change(id);
  return noted != long_edits_.end() && last && noted->second == last->state.edited;
}

}  // namespace pmgpu::detail
