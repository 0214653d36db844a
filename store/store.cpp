#include "store/store.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/sharing/committed_view.hpp"
#include "store/snapshots/named_snapshots.hpp"
#include "store/snapshots/snapshot_hold.hpp"

namespace pmgpu::detail {

std::string Store::uuid_text() const {
  std::string text;
  for (std::size_t i = 0; i < uuid_.size(); ++i) {
    if (i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", std::to_integer<int>(uuid_[i]));
  }
  return text;
}

std::vector<std::string> Store::take_repairs() {
  const std::scoped_lock guard(mutex_);
  return std::exchange(repairs_on_opening_, {});
}

void Store::show_snapshot(std::string_view name) {
  const auto newest = catalog();
  const std::uint64_t generation = find_snapshot(this->name(), *newest, name);
  snapshot_ = std::make_shared<SnapshotHold>(*this, generation);
  commit_state_.show(newest->as_of(generation));
}

void Store::show_snapshot(std::shared_ptr<SnapshotHold> passing) {
  passing->settle(*this, catalog());
  snapshot_ = std::move(passing);
}

std::shared_ptr<Mapping> Store::map(const ArrayRecord& array, Extent part) {
  Medium& source = medium_of(array);
  const std::scoped_lock guard(mutex_);
  if (maps_.size() > 2 * maps_after_sweep_) {
    std::erase_if(maps_, [](const auto& entry) { return entry.second.expired(); });
    maps_after_sweep_ = maps_.size();
  }
  // A GPU that has pinned a file's pages keeps seeing them after a write has replaced them.
  std::weak_ptr<Mapping>& shared = maps_[{array.id, array.in_place.revision, array.bytes,
                                          array.on_medium(part).offset, part.bytes}];
  auto mapping = shared.lock();
  if (mapping) {
    require_no_bad_block(source, source.bad_blocks(), array.on_medium(part));  // as map() does
  } else {
    mapping = source.map(array.on_medium(part), Mode::read);
    shared = mapping;
  }
  return mapping;
}

std::shared_ptr<ViewLocks> Store::view_locks() {
  const DeviceSet& source = devices();
  const std::scoped_lock guard(mutex_);
  if (!view_locks_) view_locks_ = std::make_shared<ViewLocks>(source);
  return view_locks_;
}

void Store::close_view_locks() {
  const std::scoped_lock guard(mutex_);
  if (view_locks_.use_count() == 1) view_locks_.reset();
}

std::shared_ptr<const PendingLog> Store::pending_log(const Catalog& catalog) {
  std::unique_lock lock(mutex_);
  if (pending_log_ && catalog.redo_log && pending_log_->id == catalog.redo_log->id)
    return pending_log_;
  lock.unlock();
  auto opened = open_pending_log(*this, catalog);
  lock.lock();
  return pending_log_ = std::move(opened);
}

void Store::forget_pending_log() {
  const std::scoped_lock guard(mutex_);
  pending_log_.reset();
}

}  // namespace pmgpu::detail
