#include "store/snapshots/snapshot_check.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/devices/device_check.hpp"
#include "store/format/parity_layout.hpp"
#include "store/parity/scrubber.hpp"
#include "store/snapshots/snapshot_hold.hpp"

namespace pmgpu::detail {
namespace {

/// It goes from the newest snapshot to the oldest.
class SnapshotChecker {
 public:
  SnapshotChecker(const CheckRun& run, const Catalog& catalog)
      : store_(run.store),
        catalog_(catalog),
        times_(run.times),
        report_(run.report),
        repairs_(run.repairer != nullptr) {
    for (const auto& [name, object] : catalog.objects()) {
      for (const auto& [member, array] : object->arrays) {
        for (const unsigned device : array.devices())
          checked_[array.data_offset_on(device)] = array.bytes;
      }
    }
  }

  /// It drops the damaged copies of arrays that have a whole one.
  [[nodiscard]] CatalogEdit take_repairs() { return std::move(edit_); }

  void check(std::uint64_t generation, const std::string& snapshot) {
    if (!hold(generation)) return;
    for (auto older = catalog_.snapshots.older().lower_bound({generation, ""});
         older != std::default_sentinel && older->first.first == generation; ++older) {
      const std::string& name = older->first.second;
      if (!older->second) continue;
      const ArrayRecords& arrays = older->second->arrays;
      try {
        times_.check_if_due(CheckTimes::key_of(arrays, generation), bytes_of(arrays), [&] {
          const std::size_t problems = report_.problems.size();
          check_object(older->first, *older->second, snapshot);
          return report_.problems.size() == problems;
        });
      } catch (const Error& error) {
        const bool is_missing = error.code() == Errc::device_missing;
        if (!is_damage(error.code()) && !is_missing) throw;
        report_.problems.push_back(
            fmt::format("in snapshot {}, {}", quote(snapshot), error.what()));
        (is_missing ? report_.unavailable : report_.damaged)
            .push_back(fmt::format("{}@{}", name, snapshot));
      }
    }
    newer_ = generation;
  }

 private:
  /// False if it has been removed since.
  bool hold(std::uint64_t generation) {
    if (hold_) return hold_->go_back_to(generation);
    try {
      hold_ = std::make_shared<SnapshotHold>(*store_, generation);
    } catch (const Error& error) {
      if (error.code() != Errc::not_found) throw;
    }
    return hold_ != nullptr;
  }

  void check_object(const OlderKey& key, const ObjectRecord& object, const std::string& snapshot) {
    auto repaired = std::make_shared<ObjectRecord>(object);
    for (auto& [member, record] : repaired->arrays) {
      const std::string label = member_label(key.second, member);
      CopyCheck copies;
      Scrubber scrubber(repairs_ ? Scrubber::Repair::yes : Scrubber::Repair::no);
      const auto version = version_in(hold_, store_, label, record);
      copies.check_each(*version,
                        [&](const StoredArray& copy) { check_copy(*version, copy, scrubber); });
      scrubber.conclude(label, report_, fmt::format("in snapshot {}, ", quote(snapshot)));
      if (!copies.unsound()) continue;
      for (const std::string& fault : copies.faults(*store_, label)) {
        (repairs_ ? report_.repaired : report_.problems)
            .push_back(fmt::format("in snapshot {}, {}", quote(snapshot), fault));
      }
      record.keep_only(record.devices() - copies.unsound());
      edit_.snapshots.older[key] = repaired;
    }
  }

  void add_saved_stripes(const ArrayRecord& array, std::set<std::uint64_t>& stripes) const {
    if (!array.has_parity) return;
    const std::uint64_t row_bytes = ParityLayout(array).width() * kBlockBytes;
    for (const auto& copy : hold_->saved_in(array.parity())) {
      for (auto at = copy.blocks.offset; copy.generation <= newer_ && at < copy.blocks.end();
           at += kBlockBytes)
        stripes.insert((at - array.parity().offset) / row_bytes);
    }
  }

  void check_copy(const StoredArray& all, const StoredArray& array, Scrubber& scrubber) {
    const ArrayRecord& record = array.record();
    array.require_whole(Verify::no);
    std::vector<Extent> parts;
    std::set<std::uint64_t> stripes;
    // It stays unchecked if it fails, and older snapshots may share it.
    const std::uint64_t checked = std::exchange(checked_[record.data_offset], 0);
    if (checked < record.bytes) {
      parts.push_back(record.all_blocks());
    } else if (!record.is_small()) {
      for (const auto& copy : hold_->saved_in(record.on_medium(record.all_blocks()))) {
        if (copy.generation <= newer_)
          add_run(parts, {copy.blocks.offset - record.data_offset, copy.blocks.bytes});
      }
      add_saved_stripes(record, stripes);
    }
    if (!parts.empty()) scrubber.check_old_tables(array, checked > 0);
    for (const Extent part : parts) scrubber.check_data(all, array, part, stripes);
    for (const std::uint64_t stripe : stripes) scrubber.check_parity(all, array, stripe);
    checked_[record.data_offset] = std::max(checked, record.bytes);
  }

  std::shared_ptr<Store> store_;
  const Catalog& catalog_;
  CheckTimes& times_;
  CheckReport& report_;
  const bool repairs_;
  CatalogEdit edit_{.only_places = true, .moves_snapshots = true};
  std::shared_ptr<SnapshotHold> hold_;
  std::uint64_t newer_ = kLargestSize;              // the generation that was checked last
  std::map<std::uint64_t, std::uint64_t> checked_;  // bytes, by data offset
};

}  // namespace

void check_snapshots(const CheckRun& run, const Catalog& catalog) {
  if (catalog.snapshots.older().empty()) return;
  SnapshotChecker checker(run, catalog);
  const auto& named = catalog.snapshots.named();
  for (const auto* snapshot = named.last_below(kLargestSize); snapshot != nullptr;
       snapshot = named.last_below(snapshot->first)) {
    checker.check(snapshot->first, snapshot->second.name);
  }
  CatalogEdit edit = checker.take_repairs();
  if (run.repairer != nullptr && !edit.snapshots.older.empty())
    run.repairer->commit(std::move(edit));
}

}  // namespace pmgpu::detail
