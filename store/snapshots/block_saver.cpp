#include "store/snapshots/block_saver.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "store/commit/writer.hpp"
#include "store/format/checksum_table.hpp"
#include "store/upkeep/block_copy.hpp"

namespace pmgpu::detail {
namespace {

/// The oldest generation from `first` up to, but without, `end` that a reader has locked.
std::optional<std::uint64_t> oldest_locked(const RangeLocks& locks, std::uint64_t first,
                                           std::uint64_t end) {
  std::optional<std::uint64_t> oldest;
  while (first < end) {
    const std::uint64_t start = snapshot_lock(first).offset;
    const auto lock = locks.held_by_others({start, end - first});
    if (!lock) break;
    oldest = end = first + (std::max(lock->offset, start) - start);
  }
  return oldest;
}

/// The blocks of data, both copies of the pages that have their sums, and the parity.
std::vector<Extent> all_that_changes(const ArrayRecord& array, const InPlaceEdit& change) {
  std::vector<Extent> pages;
  std::vector<Extent> all;
  all.reserve(change.touched_parity.size());
  for (const Extent run : change.touched_parity)
    all.push_back({array.parity().offset + run.offset, run.bytes});
  if (change.touched.empty()) return all;
  for (const Extent run : change.touched_exactly ? change.touched_exactly() : change.touched) {
    all.push_back(array.on_medium(run));
    const std::uint64_t start = run.offset / kBlockBytes / kSumsPerPage * kBlockBytes;
    add_run(pages, {start, checksum_table_bytes(run.end() / kBlockBytes) - start});
  }
  for (const std::uint64_t table : array.table_offsets) {
    for (const Extent run : pages) all.push_back({table + run.offset, run.bytes});
  }
  return all;
}

}  // namespace

void BlockSaver::find_needs(const Catalog& last, const ArrayRecord& array, bool is_mirrored,
                            const InPlaceEdit& change, Needs& needs) const {
  const bool is_read = devices_.locks().held_by_others(snapshot_flag(array.id)).has_value();
  std::map<std::uint64_t, std::optional<std::uint64_t>> found;
  // The oldest snapshot that shows a block as it has been since that generation.
  const auto oldest_since = [&](std::uint64_t generation) {
    generation = std::max(generation, array.placed);
    const auto [known, is_new] = found.try_emplace(generation);
    if (!is_new) return known->second;
    const auto named = last.snapshots.first_from(generation);
    const std::uint64_t end = is_read ? named.value_or(last.generation + 1) : 0;
    const auto locked = oldest_locked(devices_.locks(), generation, end);
    return known->second = locked ? locked : named;
  };
  const auto first = oldest_since(0);
  if (!first) return;
  const auto need = [&](std::uint64_t oldest, Extent blocks) {
    Need& all = needs[{last.generation + 1, oldest, array.device()}];
    all.blocks.push_back(blocks);
    all.stays_on_device = all.stays_on_device || is_mirrored;
  };
  for (const Extent run : all_that_changes(array, change)) {
    for (const Extent never_saved : latest_.gaps_in(run)) need(*first, never_saved);
    for (const SavedIndex::Copy& earlier : latest_.find(run)) {
      if (const auto oldest = oldest_since(earlier.generation)) need(*oldest, earlier.blocks);
    }
  }
}

// Nothing is verified: the array's own sums vouch for the copies, so damage stays damage.
std::shared_ptr<SavedBlocks> BlockSaver::copy(const Writer& writer, Need need) const {
  auto saved = std::make_shared<SavedBlocks>();
  saved->runs = joined_runs(std::move(need.blocks));
  const DeviceMask own = DeviceMask::of(device_of(saved->runs.front().offset));
  saved->reservation = writer
                           .take(total_bytes(saved->runs), own,
                                 need.stays_on_device ? DeviceMask::all() - own : DeviceMask())
                           .reservation;
  saved->place = *saved->reservation;
  copy_blocks(devices_, saved->runs, saved->place.offset);
  return saved;
}

void BlockSaver::save(const Writer& writer, const Catalog& last, CatalogEdit& edit) {
  std::set<std::uint64_t> ids;
  for (const auto& [id, change] : edit.in_place) {
    if (!change.touched.empty() || !change.touched_parity.empty()) ids.insert(id);
  }
  Needs needs;
  for (const auto& [name, array] : edit.find(last, ids)) {
    const bool is_mirrored = (array.devices() & devices_.durable()).count() > 1;
    for_each_copy(array, devices_.durable(), [&](const ArrayRecord& own) {
      find_needs(last, own, is_mirrored, edit.in_place.at(own.id), needs);
    });
  }
  try {
    for (auto& [key, need] : needs) edit.snapshots.saved[key] = copy(writer, std::move(need));
  } catch (const Error& error) {
    fail(error.code(), "cannot keep the old bytes that a snapshot or a running read needs: {}",
         error.what());
  }
}

std::vector<SavedKey> BlockSaver::find_unneeded(const Snapshots& snapshots) {
  std::erase_if(by_lock_, [&](const auto& group) {
    if (devices_.locks().held_by_others(snapshot_lock(group.first))) return false;
    unjudged_.insert(unjudged_.end(), group.second.begin(), group.second.end());
    return true;
  });
  std::vector<SavedKey> unneeded;
  for (const SavedKey key : unjudged_) {
    if (!snapshots.saved().contains(key) ||
        snapshots.first_from(key.first).value_or(key.generation) < key.generation) {
      continue;
    }
    const auto locked = oldest_locked(devices_.locks(), key.first, key.generation);
    (locked ? by_lock_[*locked] : unneeded).push_back(key);
  }
  // The commit that drops them may fail.
  return unjudged_ = unneeded;
}

void BlockSaver::forget() {
  latest_ = {};
  learnt_ = 0;
  unjudged_.clear();
  by_lock_.clear();
}

void BlockSaver::learn(const Snapshots& snapshots, const SnapshotChanges& changes) {
  const auto& saved = snapshots.saved();
  if (saved.empty()) latest_ = {};
  for (auto next = saved.lower_bound({learnt_ + 1}); next != std::default_sentinel; ++next) {
    latest_.add(next->first, *next->second, SavedIndex::Known::is_replaced);
    unjudged_.push_back(next->first);
    learnt_ = next->first.generation;
  }
  for (const auto& [generation, snapshot] : changes.named) {
    // What was saved after the next snapshot serves that, if it served this one.
    const std::uint64_t last = snapshots.first_from(generation).value_or(kLargestSize);
    for (auto next = saved.lower_bound({generation + 1});
         next != std::default_sentinel && next->first.generation <= last; ++next) {
      unjudged_.push_back(next->first);
    }
  }
}

}  // namespace pmgpu::detail
