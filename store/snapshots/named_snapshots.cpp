#include "store/snapshots/named_snapshots.hpp"

#include <algorithm>
#include <chrono>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/commit/changes.hpp"
#include "store/devices/placer.hpp"
#include "store/logs/log_change.hpp"
#include "store/snapshots/snapshot_hold.hpp"

namespace pmgpu::detail {
namespace {

/// No commit announces the stores of an edit, so their blocks could not be saved.
void require_at_rest(Store& store, const Catalog& catalog, std::string_view action) {
  for (const std::uint64_t id : catalog.unsealed()) {
    if (!store.uses().edit_of(id)) continue;
    fail(Errc::busy, "cannot {} while array {} has an open edit; close that first", action,
         quote(*catalog.find(id).first));
  }
  if (catalog.redo_log || !catalog.slides().empty() || !catalog.unsealed().empty()) {
    fail(Errc::busy, "cannot {}: a change in {} could not be finished; run `pmgpu check --repair`",
         action, quote(store.name()));
  }
}

/// Those of one page whose sums the medium's table no longer has.
void add_blocks_with_other_sums(const StoredArray& past, std::uint64_t page,
                                std::vector<Extent>& blocks) {
  const ChecksumTable live(past.store()->medium_of(past.record()), past.store()->uuid(),
                           past.record());
  const Extent covered = live.blocks_of(page);
  TablePage then;
  TablePage now;
  if (!past.table().read_page(page, then)) past.require(ReadStatus::bad_table(covered.offset));
  if (!live.read_page(page, now)) return add_run(blocks, past.blocks_around(covered));
  for (std::uint64_t i = 0; i < covered.bytes / kBlockBytes; ++i) {
    if (then.sums[i] != now.sums[i])
      add_run(blocks, past.blocks_around({covered.offset + (i * kBlockBytes), 1}));
  }
}

/// Of one copy: the saved blocks, and those that an earlier restore has made a short last block for
/// a while.
void add_blocks_to_rewrite(const StoredArray& past, SnapshotHold& hold,
                           std::vector<Extent>& blocks) {
  const ArrayRecord& array = past.record();
  const Extent table{array.table_offsets[0], checksum_table_bytes(array.blocks())};
  std::vector<Extent> other_sums;
  for (const auto& copy : hold.saved_in(table)) {
    for (std::uint64_t at = copy.blocks.offset; at < copy.blocks.end(); at += kBlockBytes)
      add_blocks_with_other_sums(past, (at - table.offset) / kBlockBytes, other_sums);
  }
  blocks.insert(blocks.end(), other_sums.begin(), other_sums.end());
  for (const auto& copy : hold.saved_in(array.on_medium({0, array.bytes})))
    blocks.push_back({copy.blocks.offset - array.data_offset, copy.blocks.bytes});
}

struct Rewrites {
  std::vector<Extent> data;
  std::vector<Extent> parity;

  [[nodiscard]] bool is_empty() const { return data.empty() && parity.empty(); }
};

/// Its copies may have gone different ways since. Those that are not present are dropped, unless
/// there is no other.
Rewrites runs_to_rewrite(const StoredArray& past, SnapshotHold& hold) {
  if (past.record().is_small()) return {};
  const DeviceMask all = past.record().devices();
  const DeviceMask present = all & past.store()->devices().present();
  Rewrites runs;
  for (const unsigned device : present ? present : all) {
    const StoredArray copy = past.only_on(device);
    add_blocks_to_rewrite(copy, hold, runs.data);
    const Extent parity = copy.record().parity();
    if (parity.bytes == 0) continue;
    for (const auto& saved : hold.saved_in(parity))
      runs.parity.push_back({saved.blocks.offset - parity.offset, saved.blocks.bytes});
  }
  return {joined_runs(std::move(runs.data)), joined_runs(std::move(runs.parity))};
}

/// Puts the objects of a snapshot back. Their arrays still have their places, where the saved
/// blocks are written.
class Restoration {
 public:
  Restoration(const std::shared_ptr<Store>& store, std::string_view name)
      : store_(store),
        last_(store->catalog()),
        generation_(find_snapshot(store->name(), *last_, name)),
        hold_(std::make_shared<SnapshotHold>(*store, generation_)) {
    require_at_rest(*store, *last_, "restore a snapshot");
    for (const auto& [own_name, object] : last_->snapshots.changed_since(generation_)) {
      if (!object && !last_->objects().contains(own_name)) continue;
      auto& restored = edit_.objects[own_name];
      if (!object) continue;
      restored = std::make_shared<ObjectRecord>(*object);
      disown_handles(*restored);
      if (const auto live = last_->object(own_name)) keep_places_of(*live, *restored);
      if (object->kind == kArrayKind) put_back(own_name, restored->arrays.at(""));
    }
  }

  /// Of the arrays whose readers it must wait for.
  [[nodiscard]] const std::vector<std::uint64_t>& changing() const { return changing_; }

  void commit(const ChangeGate& gate) {
    ArrayWrites writes(store_);
    for (const auto& [array, runs] : rewritten_) {
      writes.copy_from(array, array.record(), runs.data);
      writes.copy_parity_from(array, runs.parity);
    }
    rewritten_.clear();
    hold_.reset();
    writes.commit(gate, [&] { return edit_; });
    if (!last_->devices) return;
    // What fails here is made by the next writer, and a check tells of it.
    PlaceReport ignored;
    const Progress unseen;
    Placer placer(gate.writer, unseen, ignored);
    for (const auto& [name, object] : edit_.objects) {
      if (object) placer.fill(name, DeviceMask::all());
    }
    placer.commit();
  }

 private:
  [[nodiscard]] bool is_as_readable(const ArrayRecord& live, const ArrayRecord& past) const {
    const DeviceMask durable = store_->devices().durable();
    return live.devices() & durable || !(past.devices() & durable);
  }

  /// Where an object lies is no part of a snapshot.
  void keep_places_of(const ObjectRecord& live, ObjectRecord& restored) const {
    if (!last_->devices) return;
    restored.devices = live.devices;
    for (auto& [member, array] : restored.arrays) {
      const auto now = live.arrays.find(member);
      if (!member.empty() && now != live.arrays.end() && now->second.id == array.id &&
          is_as_readable(now->second, array))
        array = now->second;
    }
  }

  void put_back(const std::string& name, ArrayRecord& array) {
    const ArrayRecord* const live = last_->find(array.id).second;
    if (live != nullptr && live->in_place == array.in_place && live->shape == array.shape &&
        is_as_readable(*live, array)) {
      Attributes attributes = std::move(array.attributes);
      array = *live;
      array.attributes = std::move(attributes);
      return;
    }
    StoredArray past(store_, name, array);
    past.read_from(hold_);
    Rewrites runs = runs_to_rewrite(past, *hold_);
    if (live != nullptr || array.bytes >= kBlockBytes || !runs.is_empty())
      changing_.push_back(array.id);
    if (!runs.is_empty()) rewritten_.emplace_back(std::move(past), std::move(runs));
    // Readers and backups may have any later state of it.
    edit_.in_place[array.id].revises = true;
    array.history = {{last_->generation + 1, {0, kLargestSize}}};
    bool has_kept_its_length = live != nullptr && !live->was_longer && live->bytes == array.bytes;
    for_each_copy(array, [&](const ArrayRecord& copy) {
      has_kept_its_length = has_kept_its_length && live->has_copy_at(copy.data_offset);
    });
    array.was_longer = array.capacity > 0 && !has_kept_its_length;
  }

  std::shared_ptr<Store> store_;
  std::shared_ptr<const Catalog> last_;
  std::uint64_t generation_;
  std::shared_ptr<SnapshotHold> hold_;
  CatalogEdit edit_{.restored = generation_};
  std::vector<std::uint64_t> changing_;
  std::vector<std::pair<StoredArray, Rewrites>> rewritten_;
};

}  // namespace

std::uint64_t find_snapshot(std::string_view store_name, const Catalog& catalog,
                            std::string_view name) {
  if (const auto generation = catalog.snapshots.find(name)) return *generation;
  const auto* const newest = catalog.snapshots.named().last_below(kLargestSize);
  fail(Errc::not_found, "snapshot {} not found in {}, {}", quote(name), quote(store_name),
       newest != nullptr ? "whose newest is " + quote(newest->second.name) : "which has none");
}

void create_snapshot(Store& store, std::string_view name) {
  require_valid_name(name, "name for a snapshot");
  const Writer writer(store);
  if (store.catalog()->snapshots.find(name)) {
    fail(Errc::already_exists, "snapshot {} already exists in {}; remove it, or use another name",
         quote(name), quote(store.name()));
  }
  require_at_rest(store, *store.catalog(), "make a snapshot");
  if (const std::vector<Error> refusals = settle_logs(writer); !refusals.empty())
    fail(refusals.front().code(), "cannot make a snapshot: {}", refusals.front().what());
  const auto now = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  CatalogEdit edit;
  edit.snapshots.named[store.catalog()->generation + 1] = {std::string(name),
                                                           static_cast<std::uint64_t>(now)};
  writer.commit(std::move(edit));
}

void remove_snapshot(Store& store, std::string_view name) {
  const Writer writer(store);
  CatalogEdit edit;
  edit.snapshots.named[find_snapshot(store.name(), *store.catalog(), name)] = std::nullopt;
  writer.commit(std::move(edit));
  writer.drop_unneeded_blocks();
}

void restore_snapshot(const std::shared_ptr<Store>& store, std::string_view name) {
  const TransactionLock lock(*store);
  std::optional<Restoration> restoration;
  const ChangeGate gate =
      pass_gate(*store, [&] { return restoration.emplace(store, name).changing(); });
  if (restoration) restoration->commit(gate);
}

}  // namespace pmgpu::detail
