#include "store/snapshots/snapshot_check.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/snapshots/snapshot_hold.hpp"

namespace pmgpu::detail {
namespace {

/// It goes from the newest snapshot to the oldest.
class SnapshotChecker {
 public:
  SnapshotChecker(std::shared_ptr<Store> store, const Catalog& catalog)
      : store_(std::move(store)), catalog_(catalog) {
    for (const auto& [name, object] : catalog.objects()) {
      for (const auto& [member, array] : object->arrays)
        for_each_copy(array,
                      [&](const ArrayRecord& copy) { checked_[copy.data_offset] = copy.bytes; });
    }
  }

  void check(std::uint64_t generation, const std::string& snapshot, CheckReport& report) {
    if (!hold(generation)) return;
    for (auto older = catalog_.snapshots.older().lower_bound({generation, ""});
         older != std::default_sentinel && older->first.first == generation; ++older) {
      const std::string& name = older->first.second;
      try {
        if (older->second) check_object(name, *older->second);
      } catch (const Error& error) {
        const bool is_missing = error.code() == Errc::device_missing;
        if (!is_damage(error.code()) && !is_missing) throw;
        report.problems.push_back(fmt::format("in snapshot {}, {}", quote(snapshot), error.what()));
        (is_missing ? report.unavailable : report.damaged)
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

  void check_object(const std::string& name, const ObjectRecord& object) {
    for (const auto& [member, record] : object.arrays) {
      const auto array = version_in(hold_, store_, member_label(name, member), record);
      array->require_whole(Verify::no);
      for (const unsigned device : record.devices() & store_->devices().present())
        check_copy(array->only_on(device));
    }
  }

  void check_copy(const StoredArray& array) {
    const ArrayRecord& record = array.record();
    std::vector<Extent> parts;
    if (std::exchange(checked_[record.data_offset], record.bytes) < record.bytes) {
      parts.push_back(record.all_blocks());
    } else if (!record.is_small()) {
      for (const auto& copy : hold_->saved_in(record.on_medium(record.all_blocks()))) {
        if (copy.generation <= newer_)
          add_run(parts, {copy.blocks.offset - record.data_offset, copy.blocks.bytes});
      }
    }
    for (const Extent part : parts) array.scan(part, Verify::yes);
  }

  std::shared_ptr<Store> store_;
  const Catalog& catalog_;
  std::shared_ptr<SnapshotHold> hold_;
  std::uint64_t newer_ = kLargestSize;              // the generation that was checked last
  std::map<std::uint64_t, std::uint64_t> checked_;  // bytes, by data offset
};

}  // namespace

void check_snapshots(const std::shared_ptr<Store>& store, const Catalog& catalog,
                     CheckReport& report) {
  if (catalog.snapshots.older().empty()) return;
  SnapshotChecker checker(store, catalog);
  const auto& named = catalog.snapshots.named();
  for (const auto* snapshot = named.last_below(kLargestSize); snapshot != nullptr;
       snapshot = named.last_below(snapshot->first)) {
    checker.check(snapshot->first, snapshot->second.name, report);
  }
}

}  // namespace pmgpu::detail
