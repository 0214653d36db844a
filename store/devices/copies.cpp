#include "store/devices/copies.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/in_place/draft_log.hpp"

namespace pmgpu::detail {
namespace {

/// By array id.
using Owners = std::map<std::uint64_t, const ObjectRecord*>;

/// The objects that have the names of `edit` now.
Owners owners_before(const Catalog& last, const CatalogEdit& edit) {
  Owners owners;
  for (const auto& [name, object] : edit.objects) {
    if (const auto old = last.object(name))
      for_each_array(*old, [&](const ArrayRecord& array) { owners[array.id] = old.get(); });
  }
  return owners;
}

/// Whose DeviceChoice it takes: its own under any name, or else that of the object which it
/// replaces.
const ObjectRecord* origin_of(const ObjectRecord& object, const ObjectRecord* replaced,
                              const Owners& owners) {
  const ObjectRecord* own = nullptr;
  for_each_array(object, [&](const ArrayRecord& array) {
    if (owners.contains(array.id)) own = owners.at(array.id);
  });
  const bool yields =
      own == nullptr || (!own->devices.named && replaced != nullptr && replaced->devices.named);
  return yields ? replaced : own;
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
  Page page;
  const auto bytes = std::span(page).first(plan.source.bytes);
  read_small_for_copy(open_source(plan, DeviceMask::all()), bytes);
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
  plan.result.has_parity = writer_.store()->gives_parity();
  plan.result.last_sum.reset();
  plan.fresh = arrange(plan.result, wish);
  return plan;
}

StoredArray CopyMaker::open_source(const CopyPlan& plan, DeviceMask devices) const {
  StoredArray source(writer_.store(), plan.name, plan.source.only_on(devices));
  if (plan.snapshot) source.read_from(plan.snapshot());
  source.stop_counting_reads();
  return source;
}

bool CopyMaker::has_whole_copy(const CopyPlan& plan, DeviceMask devices) {
  for (const unsigned device : devices) {  // NOLINT(*-anyofallof): a mask is no range
    const std::pair copy(plan.source.data_offset_on(device), plan.source.in_place.revision);
    try {
      if (!verified_.contains(copy))
        verify_array(open_source(plan, DeviceMask::of(device)).as_stored(), {});
      verified_.insert(copy);
      return true;
    } catch (const UnreadableArray& error) {
      if (!is_damage(error.code())) throw;
    }
  }
  return false;
}

std::optional<CopyPlan> CopyMaker::plan_small(CopyPlan plan, CopyWish wish) {
  const DeviceMask stays = wish.durable ? wish.durable : plan.source.devices() - wish.barred;
  if (((stays | wish.extra) & writer_.store()->devices().present()).count() <= 1)
    return move_small(std::move(plan), wish);
  wish.durable = stays;
  CopyPlan in_blocks = plan_anew(plan.name, plan.source, 0, wish);
  in_blocks.snapshot = plan.snapshot;
  return in_blocks;
}

std::optional<CopyPlan> CopyMaker::plan(const std::string& name, const ArrayRecord& array,
                                        const CopyWish& wish, const OpenSnapshot& snapshot) {
  if (!array.devices()) return std::nullopt;
  const DeviceSet& devices = writer_.store()->devices();
  const DeviceMask sources = (array.devices() & devices.present()) - wish.unsound;
  CopyPlan plan{name, array.only_on(sources), array, {}, snapshot};
  if (!sources) {
    plan.result.keep_only(array.devices() - wish.barred);
    if (wish.strict || !(plan.result.devices() - devices.volatiles())) {
      throw ArrayError(Errc::device_missing,
                       devices.explain_need("array " + quote(name), array.devices()));
    }
  } else if (array.is_small()) {
    return plan_small(std::move(plan), wish);
  } else {
    plan.fresh = arrange(plan.result, wish);
  }
  if (!plan.fresh && plan.result.devices() == array.devices()) return std::nullopt;
  const DeviceMask dropped = sources - plan.result.devices();
  const bool is_changing =
      array.in_place.unsealed.bytes > 0 || array.in_place.log == LogState::pending;
  if (array.slab && (plan.fresh || dropped)) {
    fail<ArrayError>(Errc::busy, "{} could not be settled; `pmgpu check --repair` tells why",
                     quote(name));
  }
  if (array.slide || (is_changing && (plan.fresh || dropped))) {
    fail<ArrayError>(Errc::busy,
                     "array {} has an open edit, or a change that waits for `pmgpu check "
                     "--repair`; end that first",
                     quote(name));
  }
  const DeviceMask kept = plan.result.devices() & devices.durable();
  if (!(dropped & devices.durable()) || plan.fresh & kept || has_whole_copy(plan, kept))
    return plan;

  CopyWish mending = wish;
  mending.unsound |= kept;
  plan.result = array;
  plan.source.keep_only(sources - kept);
  plan.fresh = arrange(plan.result, mending);
  return plan;
}

void CopyMaker::carry_out(CopyPlan& plan, const CountBytes& count) const {
  if (!plan.fresh || plan.result.is_small()) return;
  Store& store = *writer_.store();
  ArrayRecord targets = plan.result.only_on(plan.fresh);
  // First the best way, which may be from several drives, and then each copy alone.
  DeviceMask untried = plan.source.devices() & store.devices().present();
  for (DeviceMask sources = untried;; sources = DeviceMask::of(untried.first())) {
    const StoredArray source = open_source(plan, sources);
    try {
      source.record().is_small() ? copy_small_array(source, store, targets)
                                 : copy_array(source, store, targets, count);
      break;
    } catch (const UnreadableArray& error) {
      if (source.devices().count() == 1) untried -= source.devices();
      if (!untried || !is_damage(error.code())) throw;
    }
  }
  plan.result.last_sum = targets.last_sum;
}

void CopyMaker::finish() {
  for (auto& [devices, blocks] : small_arrays_) blocks.finish();
}

void copy_new_arrays(const Writer& writer, const Catalog& last, CatalogEdit& edit) {
  if (edit.only_places || edit.restored) return;
  const Owners owners = owners_before(last, edit);
  CopyMaker maker(writer);
  for (auto& [name, object] : edit.objects) {
    const ObjectRecord* const origin =
        object ? origin_of(*object, last.object(name).get(), owners) : nullptr;
    if (origin == nullptr || !origin->devices.all()) continue;
    object = std::make_shared<ObjectRecord>(*object);
    object->devices = origin->devices;
    const auto copy = [&](const ArrayKey& key, ArrayRecord& array, const CopyWish& wish) {
      const auto owner = owners.find(array.id);
      // One that is being changed in place gets its copies from the next writer.
      const bool is_at_rest = !edit.in_place.contains(array.id) &&
                              array.in_place.unsealed.bytes == 0 &&
                              array.in_place.log == LogState::none;
      if (!is_at_rest || (owner != owners.end() && owner->second == origin)) return;
      const auto newer = edit.arrays.find(key);
      copy_now(maker, member_label(key.object, key.member),
               newer != edit.arrays.end() ? newer->second : array, wish);
    };
    const CopyWish wish = CopyWish::of(object->devices, writer.store()->devices());
    for (auto& [member, array] : object->arrays) copy({name, member}, array, wish);
    for (auto& [member, array] : object->aside) copy({name, member, true}, array, {wish.durable});
  }
  maker.finish();
}

void copy_redo_log(const Writer& writer, ArrayRecord& log, DeviceMask devices) {
  CopyMaker maker(writer);
  copy_now(maker, std::string(kLogName), log, {devices & writer.store()->devices().durable()});
}

}  // namespace pmgpu::detail
