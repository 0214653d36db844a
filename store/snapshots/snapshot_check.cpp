#include "store/snapshots/snapshot_check.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/devices/device_check.hpp"
#include "store/snapshots/snapshot_hold.hpp"

namespace pmgpu::detail {
namespace {

/// It goes from the newest snapshot to the oldest.
class SnapshotChecker {
 public:
  SnapshotChecker(std::shared_ptr<Store> store, const Catalog& catalog, CheckReport& report,
                  bool repairs)
      : store_(std::move(store)), catalog_(catalog), report_(report), repairs_(repairs) {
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
      try {
        if (older->second) check_object(older->first, *older->second, snapshot);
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
      copies.check_each(*version_in(hold_, store_, label, record),
                        [&](const StoredArray& copy) { check_copy(copy); });
      if (!copies.unsound()) continue;
      for (const std::string& fault : copies.faults(*store_, label))
        (repairs_ ? report_.repaired : report_.problems)
            .push_back(fmt::format("in snapshot {}, {}", quote(snapshot), fault));
      record.keep_only(record.devices() - copies.unsound());
      edit_.snapshots.older[key] = repaired;
    }
  }

  void check_copy(const StoredArray& array) {
    const ArrayRecord& record = array.record();
    array.require_whole(Verify::no);
    std::vector<Extent> parts;
    // It stays unchecked if it fails, and older snapshots may share it.
    const std::uint64_t checked = std::exchange(checked_[record.data_offset], 0);
    if (checked < record.bytes) {
      parts.push_back(record.all_blocks());
    } else if (!record.is_small()) {
      for (const auto& copy : hold_->saved_in(record.on_medium(record.all_blocks()))) {
        if (copy.generation <= newer_)
          add_run(parts, {copy.blocks.offset - record.data_offset, copy.blocks.bytes});
      }
    }
    for (const Extent part : parts) array.scan(part, Verify::yes);
    checked_[record.data_offset] = std::max(checked, record.bytes);
  }

  std::shared_ptr<Store> store_;
  const Catalog& catalog_;
  CheckReport& report_;
  const bool repairs_;
  CatalogEdit edit_{.only_places = true, .moves_snapshots = true};
  std::shared_ptr<SnapshotHold> hold_;
  std::uint64_t newer_ = kLargestSize;              // the generation that was checked last
  std::map<std::uint64_t, std::uint64_t> checked_;  // bytes, by data offset
};

}  // namespace

void check_snapshots(const std::shared_ptr<Store>& store, const Catalog& catalog,
                     const Writer* repairer, CheckReport& report) {
  if (catalog.snapshots.older().empty()) return;
  SnapshotChecker checker(store, catalog, report, repairer != nullptr);
  const auto& named = catalog.snapshots.named();
  for (const auto* snapshot = named.last_below(kLargestSize); snapshot != nullptr;
       snapshot = named.last_below(snapshot->first)) {
    checker.check(snapshot->first, snapshot->second.name);
  }
  CatalogEdit edit = checker.take_repairs();
  if (repairer != nullptr && !edit.snapshots.older.empty()) repairer->commit(std::move(edit));
}

}  // namespace pmgpu::detail
