#include "store/devices/copies.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/in_place/draft_log.hpp"

namespace pmgpu::detail {
namespace {

/// By array id, the objects that have the names of `edit` now.
std::map<std::uint64_t, const ObjectRecord*> owners_before(const Catalog& last,
                                                           const CatalogEdit& edit) {
  std::map<std::uint64_t, const ObjectRecord*> owners;
  for (const auto& [name, object] : edit.objects) {
    if (const auto old = last.object(name))
      for_each_array(*old, [&](const ArrayRecord& array) { owners[array.id] = old.get(); });
  }
  return owners;
}

void copy_now(CopyMaker& maker, const std::string& name, ArrayRecord& array, const CopyWish& wish) {
  auto plan = maker.plan(name, array, wish);
  if (!plan) return;
  maker.carry_out(*plan);
  array = std::move(plan->result);
}

}  // namespace

CopyWish CopyWish::like(const ArrayRecord& array, DeviceChoice choice, const DeviceSet& devices) {
  const DeviceMask own = array.devices() & devices.durable();
  const DeviceMask durable = own - choice.automatic ? own - choice.automatic : own;
  return {durable, (array.devices() & devices.present()) - durable};
}

bool CopyMaker::add_copy_on(unsigned device, ArrayRecord& array, const CopyWish& wish) const {
  try {
    array.add_copy(writer_.take_on(device, array.stored_bytes()).reservation,
                   writer_.store()->catalog()->generation + 1);
    return true;
  } catch (const Error& error) {
    if (error.code() != Errc::no_space || wish.strict.has(device)) throw;
    return false;
  }
}

DeviceMask CopyMaker::arrange(ArrayRecord& array, const CopyWish& wish) const {
  const DeviceSet& devices = writer_.store()->devices();
  const ArrayRecord before = array.only_on(array.devices() - wish.barred - wish.unsound);
  const DeviceMask had = before.devices();
  array.keep_only(
      had & (wish.durable ? wish.durable | wish.extra : wish.extra | (had - devices.volatiles())));
  DeviceMask spare = (had - array.devices()) & devices.durable();
  const auto keep_a_spare = [&] {
    if (!spare) return false;
    array.add_copy_of(before.only_on(DeviceMask::of(spare.first())));
    ++spare;
    return true;
  };
  const auto stand_in = [&] {
    if (keep_a_spare()) return;
    const DeviceMask barred = wish.barred | array.devices() | wish.durable;
    array.add_copy(writer_.take(array.stored_bytes(), {}, barred).reservation,
                   writer_.store()->catalog()->generation + 1);
  };

  for (const unsigned device : wish.durable - wish.barred) {
    if (!devices.present().has(device)) {
      keep_a_spare();
    } else if (!array.devices().has(device) && !add_copy_on(device, array, wish)) {
      stand_in();
    }
  }
  if (!(array.devices() & devices.durable())) stand_in();
  for (const unsigned device : (wish.extra & devices.present()) - wish.barred - array.devices())
    add_copy_on(device, array, wish);
  return array.devices() - had;
}

std::optional<CopyPlan> CopyMaker::move_small(CopyPlan plan, const CopyWish& wish) {
  const DeviceMask target = (wish.durable - wish.barred) & writer_.store()->devices().present();
  const bool may_stay = !wish.barred.has(plan.source.device());
  if (may_stay && (!target || target.has(plan.source.device()))) return std::nullopt;
  // Nothing is verified: it keeps its sum, so damage stays damage.
  Page page;
  const auto bytes = std::span(page).first(plan.source.bytes);
  StoredArray source(writer_.store(), plan.name, plan.source);
  source.read_from(nullptr);  // it may be a snapshot's
  read_for_copy(source, 0, bytes, Verify::no);
  const DeviceMask barred = may_stay ? DeviceMask::all() - target : wish.barred;
  try {
    small_arrays_.try_emplace({target, barred}, *writer_.store(), target, barred)
        .first->second.add(plan.result, bytes);
  } catch (const Error& error) {
    if (error.code() != Errc::no_space || !may_stay || wish.strict) throw;
    return std::nullopt;
  }
  plan.fresh = plan.result.devices();
  return plan;
}

CopyPlan CopyMaker::plan_anew(const std::string& name, const ArrayRecord& array,
                              std::uint64_t capacity, const CopyWish& wish) const {
  CopyPlan plan{name, array, array.only_on({})};
  plan.result.capacity = capacity;
  plan.result.was_longer = false;
  plan.result.last_sum.reset();
  plan.fresh = arrange(plan.result, wish);
  return plan;
}

std::optional<CopyPlan> CopyMaker::plan(const std::string& name, const ArrayRecord& array,
                                        const CopyWish& wish) {
  if (!array.devices()) return std::nullopt;
  const DeviceSet& devices = writer_.store()->devices();
  CopyPlan plan{name, array.only_on((array.devices() & devices.present()) - wish.unsound), array};
  if (!plan.source.devices()) {
    plan.result.keep_only(array.devices() - wish.barred);
    if (wish.strict || !(plan.result.devices() - devices.volatiles()))
      throw ArrayError(Errc::device_missing,
                       devices.explain_need("array " + quote(name), array.devices()));
  } else if (array.is_small()) {
    const DeviceMask one = wish.durable ? wish.durable : array.devices() - wish.barred;
    if (((one | wish.extra) & devices.present()).count() <= 1)
      return move_small(std::move(plan), wish);
    return plan_anew(name, array, 0, wish);
  } else {
    plan.fresh = arrange(plan.result, wish);
  }
  if (!plan.fresh && plan.result.devices() == array.devices()) return std::nullopt;
  const InPlace& state = array.in_place;
  if (array.slide || (plan.fresh && (state.unsealed.bytes > 0 || state.log == LogState::pending))) {
    fail<ArrayError>(Errc::busy,
                     "array {} has an open edit, or a change that waits for `pmgpu check "
                     "--repair`; end that first",
                     quote(name));
  }
  return plan;
}

void CopyMaker::carry_out(CopyPlan& plan, const CountBytes& count,
                          const std::shared_ptr<SnapshotHold>& snapshot) const {
  if (!plan.fresh || plan.result.is_small()) return;
  const std::shared_ptr<Store>& store = writer_.store();
  ArrayRecord targets = plan.result.only_on(plan.fresh);
  for (DeviceMask sources = plan.source.devices() & store->devices().present();;) {
    StoredArray source(store, plan.name, plan.source.only_on(sources));
    if (snapshot) source.read_from(snapshot);
    try {
      source.record().is_small() ? copy_small_array(source, *store, targets)
                                 : copy_array(source, *store, targets, count);
      break;
    } catch (const UnreadableArray& error) {
      // Where several drives have served the read, each is tried alone.
      sources -= DeviceMask::of(source.record().device());
      if (!sources || !is_damage(error.code())) throw;
    }
  }
  plan.result.last_sum = targets.last_sum;
}

void CopyMaker::finish() {
  for (auto& [devices, blocks] : small_arrays_) blocks.finish();
}

void copy_new_arrays(const Writer& writer, const Catalog& last, CatalogEdit& edit) {
  if (edit.only_places || edit.restored) return;
  const auto owners = owners_before(last, edit);
  CopyMaker maker(writer);
  for (auto& [name, object] : edit.objects) {
    if (!object) continue;
    const ObjectRecord* origin = last.object(name).get();
    for_each_array(*object, [&](const ArrayRecord& array) {
      if (owners.contains(array.id)) origin = owners.at(array.id);
    });
    if (origin == nullptr || !origin->devices.all()) continue;
    object = std::make_shared<ObjectRecord>(*object);
    object->devices = origin->devices;
    for (const bool is_aside : {false, true}) {
      CopyWish wish = CopyWish::of(object->devices, writer.store()->devices());
      if (is_aside) wish.extra = {};
      for (auto& [member, array] : is_aside ? object->aside : object->arrays) {
        const auto newer = edit.arrays.find({name, member, is_aside});
        if (!owners.contains(array.id))
          copy_now(maker, member_label(name, member),
                   newer != edit.arrays.end() ? newer->second : array, wish);
      }
    }
  }
  maker.finish();
}

void copy_redo_log(const Writer& writer, ArrayRecord& log, DeviceMask devices) {
  CopyMaker maker(writer);
  copy_now(maker, std::string(kLogName), log, {devices & writer.store()->devices().durable()});
}

}  // namespace pmgpu::detail
