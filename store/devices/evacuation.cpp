#include "store/devices/evacuation.hpp"

#include <fmt/format.h>

#include <deque>
#include <ranges>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/devices/copies.hpp"
#include "store/snapshots/snapshot_hold.hpp"
#include "store/upkeep/block_copy.hpp"

namespace pmgpu::detail {
namespace {

/// Records with this in common show the same bytes, but for rows that the later ones have gained.
/// They share their new places as they did the old. Parity is that of one length.
using SharedPlace = std::array<std::uint64_t, 4>;

SharedPlace shared_place(const ArrayRecord& array, unsigned device) {
  return {array.id, array.in_place.revision, array.data_offset_on(device),
          array.has_parity ? array.bytes : 0};
}

class Evacuator {
 public:
  Evacuator(const Writer& writer, const Evacuation& evacuation)
      : writer_(writer),
        store_(*writer.store()),
        catalog_(store_.catalog()),
        task_(evacuation),
        own_(DeviceMask::of(evacuation.device)),
        maker_(writer) {}

  Evacuated run() && {
    if (const auto& log = catalog_->redo_log; log && log->devices().has(task_.device)) {
      fail(Errc::busy,
           "it has a batch that could not be applied; run `pmgpu check --repair` first");
    }
    // Blocks that were saved for an array which is gone would be laid over a snapshot in its place.
    std::vector<Extent> once_saved;
    for (const auto& [key, saved] : catalog_->snapshots.saved())
      once_saved.insert(once_saved.end(), saved->runs.begin(), saved->runs.end());
    const auto avoiding = writer_.avoid(std::move(once_saved));
    find_first_snapshots();
    for (const auto& [name, object] : catalog_->objects()) {
      if (auto moved = plan_object(name, *object, std::nullopt))
        done_.edit.objects[name] = std::move(moved);
    }
    // The longest of those that share a place comes first.
    for (const OlderKey& key : std::views::reverse(older_keys_)) {
      if (auto moved = plan_object(key.second, *catalog_->snapshots.older().at(key), key.first))
        done_.edit.snapshots.older[key] = std::move(moved);
    }
    plan_saved_blocks();
    require_all_planned();
    copy_all();
    return std::move(done_);
  }

 private:
  /// One at a time, since each takes a descriptor.
  OpenSnapshot opener_of(std::optional<std::uint64_t> snapshot) {
    if (!snapshot) return nullptr;
    return [this, generation = *snapshot] {
      if (!hold_ || held_ != generation)
        hold_ = std::make_shared<SnapshotHold>(store_, held_ = generation);
      return hold_;
    };
  }

  // A new place must get blocks saved for just the snapshots that show it.
  void find_first_snapshots() {
    std::map<std::string, std::uint64_t, std::less<>> last_change;
    const auto note = [&](const std::string& name, const ObjectRecord& object) {
      const auto change = last_change.find(name);
      const auto first =
          catalog_->snapshots.first_from(change != last_change.end() ? change->second + 1 : 0);
      for (const auto& [member, array] : object.arrays) {
        if (first && array.devices().has(task_.device))
          first_snapshots_.try_emplace(shared_place(array, task_.device), *first);
      }
    };
    for (const auto& [key, object] : catalog_->snapshots.older()) {
      if (object) note(key.second, *object);
      if (object) older_keys_.push_back(key);
      last_change[key.second] = key.first;
    }
    for (const auto& [name, object] : catalog_->objects()) note(name, *object);
  }

  /// What stands in for the device, so that a mirror stays one.
  [[nodiscard]] DeviceMask replacement_in(DeviceChoice choice) const {
    const DeviceSet& devices = store_.devices();
    if (task_.successor) return DeviceMask::of(*task_.successor);
    const DeviceMask mirror = choice.named - devices.volatiles();
    const DeviceMask others = devices.durable() - mirror - task_.barred;
    if (task_.stays || !(mirror & own_) || mirror == own_ || !others) return {};
    return DeviceMask::of(devices.fastest(others));
  }

  /// Null if it stays as it is.
  std::shared_ptr<ObjectRecord> plan_object(const std::string& name, const ObjectRecord& old,
                                            std::optional<std::uint64_t> snapshot) {
    bool has_copy = false;
    for_each_array(
        old, [&](const ArrayRecord& array) { has_copy |= array.devices().has(task_.device); });
    if (!has_copy && !(old.devices.all() & own_)) return nullptr;

    auto object = std::make_shared<ObjectRecord>(old);
    DeviceChoice& choice = object->devices;
    const DeviceMask replacement = replacement_in(choice);
    if (task_.stays) choice.automatic |= own_ - choice.named;
    if (!task_.stays && choice.named & own_) choice.named = (choice.named - own_) | replacement;
    if (!task_.stays && choice.automatic & own_)
      choice.automatic = (choice.automatic - own_) | (task_.successor ? replacement : DeviceMask());
    choice.automatic -= choice.named;

    const DeviceMask target = snapshot || task_.successor ? DeviceMask() : replacement;
    const std::string label =
        snapshot ? name + '@' + catalog_->snapshots.named().at(*snapshot).name : name;
    for (auto& [member, array] : object->arrays) {
      if (!plan_array(member_label(label, member), array, target, snapshot,
                      task_.stays && !snapshot)) {
        stranded_.push_back(quote(label));
        break;
      }
    }
    for (auto& [member, array] : object->aside) {
      if (plan_array(member_label(label, member), array, target, snapshot, false)) continue;
      object->aside.clear();
      break;
    }
    return object;
  }

  /// False if no copy of it can be read.
  bool plan_array(const std::string& label, ArrayRecord& array, DeviceMask target,
                  std::optional<std::uint64_t> snapshot, bool keeps_own) {
    if (!array.devices().has(task_.device)) return true;
    const DeviceSet& devices = store_.devices();
    const SharedPlace place = shared_place(array, task_.device);
    const ArrayRecord old = array;
    const DeviceMask others = old.devices() - own_;
    // Where no new copy was needed, this record's others may not be those that were looked at.
    if (!new_places_.contains(place) || !new_places_.at(place).devices()) {
      if (lacking_.contains(place)) return true;
      const CopyWish wish{.durable = (others - devices.volatiles()) | target,
                          .extra = others & devices.volatiles(),
                          .barred = own_ | task_.barred};
      try {
        // NOLINTNEXTLINE(*-optional-access): a copy on a barred device always makes a plan
        CopyPlan plan = maker_.plan(label, old, wish, opener_of(snapshot)).value();
        new_places_[place] = dated(plan.result.only_on(plan.fresh), place);
        if (plan.fresh) jobs_.push_back(std::move(plan));
      } catch (const Error& error) {
        if (error.code() == Errc::device_missing) return false;
        if (error.code() != Errc::no_space) throw;
        lacking_bytes_ += old.stored_bytes();
        lacking_.insert(place);
        return true;
      }
    }
    const ArrayRecord& fresh = new_places_.at(place);
    array.keep_only(others - fresh.devices());
    for_each_copy(fresh, [&](const ArrayRecord& copy) { array.add_copy_of(copy); });
    if (keeps_own && !old.is_small()) array.add_copy_of(old.only_on(own_));
    return true;
  }

  [[nodiscard]] ArrayRecord dated(ArrayRecord copies, const SharedPlace& place) const {
    const auto first = first_snapshots_.find(place);
    copies.placed = first != first_snapshots_.end() ? std::max(first->second, copies.appeared)
                                                    : catalog_->generation + 1;
    for (Replica& replica : copies.replicas) replica.placed = copies.placed;
    return copies;
  }

  void plan_saved_blocks() {
    for (const auto& [key, saved] : catalog_->snapshots.saved()) {
      if (key.device == task_.device) done_.edit.snapshots.saved[key] = nullptr;
      if (key.device == task_.device || device_of(saved->place.offset) != task_.device) continue;
      if (!store_.devices().present().has(task_.device)) {
        stranded_.emplace_back("blocks that snapshots need");
        return;
      }
      try {
        auto moved = std::make_shared<SavedBlocks>(*saved);
        moved->reservation =
            writer_.take(saved->place.bytes, DeviceMask::of(key.device), own_ | task_.barred)
                .reservation;
        moved->place = *moved->reservation;
        done_.edit.snapshots.saved[key] = std::move(moved);
      } catch (const Error& error) {
        if (error.code() != Errc::no_space) throw;
        lacking_bytes_ += saved->place.bytes;
      }
    }
  }

  void require_all_planned() {
    constexpr std::size_t kMostListed = 8;
    if (!stranded_.empty()) {
      const std::size_t listed = std::min(stranded_.size(), kMostListed);
      fail(Errc::device_missing,
           "it {}, and has the only copy of {}{}; bring it back, or remove those",
           store_.devices().status(task_.device).fault,
           fmt::join(std::span(stranded_).first(listed), ", "),
           listed < stranded_.size() ? fmt::format(" and {} more", stranded_.size() - listed) : "");
    }
    if (lacking_bytes_ == 0) return;
    fail(Errc::no_space,
         "the other devices lack room for {} of what it holds; attach or resize one, or remove "
         "objects or snapshots",
         format_size(lacking_bytes_));
  }

  void copy_all() {
    std::uint64_t total = 0;
    for (const CopyPlan& plan : jobs_) total += plan.bytes();
    std::uint64_t done = 0;
    const auto count = [&](std::uint64_t bytes) {
      done += bytes;
      if (task_.progress) task_.progress("moving", std::min(done, total), total);
    };
    for (CopyPlan& plan : jobs_) {
      maker_.carry_out(plan, count);
      done_.bytes_moved += plan.result.bytes;
    }
    maker_.finish();
    for (const auto& [key, moved] : done_.edit.snapshots.saved) {
      if (!moved) continue;
      copy_blocks(store_.devices(), {catalog_->snapshots.saved().at(key)->place},
                  moved->place.offset);
      done_.bytes_moved += moved->place.bytes;
    }
  }

  const Writer& writer_;
  Store& store_;
  const std::shared_ptr<const Catalog> catalog_;
  const Evacuation& task_;
  const DeviceMask own_;
  CopyMaker maker_;
  std::vector<OlderKey> older_keys_;  // of those that have an object
  std::map<SharedPlace, std::uint64_t> first_snapshots_;
  std::map<SharedPlace, ArrayRecord> new_places_;
  std::deque<CopyPlan> jobs_;
  std::shared_ptr<SnapshotHold> hold_;
  std::uint64_t held_ = 0;
  std::vector<std::string> stranded_;
  std::set<SharedPlace> lacking_;
  std::uint64_t lacking_bytes_ = 0;
  Evacuated done_{{.only_places = true, .moves_snapshots = true}};
};

}  // namespace

Evacuated evacuate(const Writer& writer, const Evacuation& evacuation) {
  writer.drop_unneeded_blocks();
  return Evacuator(writer, evacuation).run();
}

}  // namespace pmgpu::detail
