#include "store/snapshots/snapshot_hold.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/sharing/read_gate.hpp"
#include "store/store.hpp"

namespace pmgpu::detail {
namespace {

constexpr Extent kAllSnapshotFlags{snapshot_flag(0).offset, kLargestSize / 2};
constexpr Extent kAllGenerations{snapshot_lock(0).offset, kLargestSize};
/// Each lock makes every later one slower.
constexpr std::size_t kMostFlags = 64;

}  // namespace

void SnapshotHold::lock(Extent range) const {
  if (!locks_->try_lock(range, Mode::read))
    fail(Errc::busy, "another program has locked part of {}", quote(store_->name()));
}

SnapshotHold::SnapshotHold(Store& store, std::span<const std::uint64_t> array_ids)
    : store_(&store), locks_(store.devices().open_more_locks()) {
  const auto newest = [&] { return store.revisions().newest_catalog()->generation; };
  std::vector<Extent> changing;
  if (array_ids.empty() || array_ids.size() > kMostFlags) {
    lock(kAllSnapshotFlags);
    changing.push_back({changing_flag(0).offset, kLargestSize});
  } else {
    for (const std::uint64_t id : array_ids) {
      lock(snapshot_flag(id));
      changing.push_back(changing_flag(id));
    }
  }
  lock(kAllGenerations.overlap({snapshot_lock(newest()).offset, kLargestSize}));
  // Only the next commit can have looked for these locks too early, and it has raised its flags.
  const std::uint64_t before = newest();
  const auto is_raised = [&](Extent flag) { return locks_->held_by_others(flag).has_value(); };
  wait_while([&] { return std::ranges::any_of(changing, is_raised) && newest() == before; });
}

SnapshotHold::SnapshotHold(Store& store, std::uint64_t generation)
    : store_(&store),
      locks_(store.devices().open_more_locks()),
      generation_(generation),
      learnt_(generation) {
  lock(kAllSnapshotFlags);
  if (!hold_named(generation))
    fail(Errc::not_found, "that snapshot of {} has just been removed", quote(store.name()));
}

// The writer drops a snapshot's blocks only in a later commit than the one that removes it.
bool SnapshotHold::hold_named(std::uint64_t generation) const {
  lock(snapshot_lock(generation));
  return store_->revisions().newest_catalog()->snapshots.named().contains(generation);
}

void SnapshotHold::settle(Store& store, std::shared_ptr<const Catalog> catalog) {
  store_ = &store;
  catalog_ = std::move(catalog);
  generation_ = learnt_ = catalog_->generation;
  for (const Extent others : kAllGenerations.without(snapshot_lock(generation_))) {
    if (others.bytes > 0) locks_->unlock(others);
  }
}

bool SnapshotHold::go_back_to(std::uint64_t generation) {
  if (!hold_named(generation)) return false;
  const auto catalog = store_->revisions().newest_catalog();
  std::vector<std::pair<SavedKey, std::shared_ptr<SavedBlocks>>> between;
  for (auto next = catalog->snapshots.saved().lower_bound({generation + 1});
       next != std::default_sentinel && next->first.generation <= generation_; ++next) {
    if (next->first.first <= generation) between.push_back(*next);
  }
  const std::scoped_lock guard(mutex_);
  std::ranges::reverse(between);
  for (const auto& [key, saved] : between)
    earliest_.add(key, *saved, SavedIndex::Known::is_replaced);
  locks_->unlock(snapshot_lock(generation_));
  generation_ = generation;
  return true;
}

std::vector<SavedIndex::Copy> SnapshotHold::saved_in(Extent extent) {
  auto catalog = store_->revisions().newest_catalog();
  const std::scoped_lock guard(mutex_);
  // Another thread may have learnt from a newer one meanwhile.
  if (catalog->generation < learnt_) catalog = store_->revisions().newest_catalog();
  // A commit whose sync has failed may be seen, and then lost.
  if (catalog->generation < learnt_ || catalog->stamp_of(learnt_) != learnt_stamp_) {
    earliest_ = {};
    learnt_ = generation_;
  }
  for (auto next = catalog->snapshots.saved().lower_bound({learnt_ + 1});
       next != std::default_sentinel; ++next) {
    if (next->first.first <= generation_)
      earliest_.add(next->first, *next->second, SavedIndex::Known::stays);
    learnt_ = next->first.generation;
  }
  learnt_stamp_ = catalog->stamp_of(learnt_);
  return earliest_.find(extent);
}

}  // namespace pmgpu::detail
