#include "store/upkeep/moving_repairs.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/devices/copies.hpp"

namespace pmgpu::detail {
namespace {

ArrayRecord copy_anew(const Writer& writer, const ArrayKey& key) {
  const Store& store = *writer.store();
  const auto catalog = store.catalog();
  const ArrayRecord& array = catalog->at(key);
  const std::string name = member_label(key.object, key.member);
  StoredArray(writer.store(), name, array).require_changeable(Verify::yes);
  if (array.in_place.unsealed.bytes > 0) fail(Errc::busy, "array {} is being edited", quote(name));
  if (const DeviceMask absent =
          array.devices() - store.devices().present() - store.devices().volatiles()) {
    throw Error(Errc::device_missing,
                store.devices().explain_need("moving array " + quote(name), absent));
  }
  const CopyMaker maker(writer);
  CopyPlan plan =
      maker.plan_anew(name, array, array.capacity,
                      CopyWish::like(array, catalog->object(key.object)->devices, store.devices()));
  maker.carry_out(plan);
  return std::move(plan.result);
}

/// Commits a few at a time, so that the next can take their old places. `outcome` gets null, or why
/// an array stays.
void move_all(const Writer& writer, std::span<const ArrayKey> keys,
              const std::function<void(const ArrayKey&, const Error*)>& outcome) {
  constexpr std::uint64_t kBytesAtOnce = 64_MiB;
  CatalogEdit edit{.only_places = true};
  std::uint64_t bytes = 0;
  const auto commit = [&] {
    std::vector<ArrayKey> moved;
    moved.reserve(edit.arrays.size());
    for (const auto& [key, array] : edit.arrays) moved.push_back(key);
    std::optional<Error> refusal;
    try {
      if (!moved.empty()) writer.commit(std::exchange(edit, {.only_places = true}));
    } catch (const Error& error) {
      writer.store()->require_sound();
      refusal = error;
    }
    for (const ArrayKey& key : moved) outcome(key, refusal ? &*refusal : nullptr);
    bytes = 0;
  };
  for (const ArrayKey& key : keys) {
    try {
      bytes += edit.arrays.emplace(key, copy_anew(writer, key)).first->second.stored_bytes();
    } catch (const Error& error) {
      writer.store()->require_sound();
      outcome(key, &error);
    }
    if (bytes >= kBytesAtOnce) commit();
  }
  commit();
}

}  // namespace

void move_off_bad_blocks(const Writer& writer, const std::vector<ArrayKey>& keys,
                         CheckReport& report) {
  move_all(writer, keys, [&](const ArrayKey& key, const Error* refusal) {
    const std::string fault = fmt::format("array {} lay on a bad block that takes no write",
                                          quote(member_label(key.object, key.member)));
    if (refusal == nullptr)
      return report.repaired.push_back(fault + ", and has been rebuilt elsewhere");
    report.problems.push_back(fmt::format("{}, and cannot move: {}", fault, refusal->what()));
  });
}

void add_missing_parity(const Store& store, const Writer* repairer, CheckReport& report) {
  if (!store.gives_parity() || store.snapshot()) return;
  const std::set<std::string> damaged(report.damaged.begin(), report.damaged.end());
  std::vector<ArrayKey> keys = store.catalog()->keys();
  std::erase_if(keys, [&, catalog = store.catalog()](const ArrayKey& key) {
    return catalog->at(key).has_parity || catalog->at(key).bytes == 0 || catalog->at(key).slab ||
           damaged.contains(key.object);
  });
  std::set<std::string> given;
  std::set<std::string> lacking;
  std::string cause = "`pmgpu check --repair` adds it";
  for (const ArrayKey& key : keys) (repairer != nullptr ? given : lacking).insert(key.object);
  if (repairer != nullptr) {
    move_all(*repairer, keys, [&](const ArrayKey& key, const Error* refusal) {
      if (refusal == nullptr) return;
      given.erase(key.object);
      lacking.insert(key.object);
      cause = refusal->what();
    });
  }
  const auto describe = [](const std::set<std::string>& names) {
    return quote(*names.begin()) +
           (names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "");
  };
  if (!given.empty()) report.repaired.push_back("parity was missing for " + describe(given));
  if (!lacking.empty()) {
    report.warnings.push_back(
        fmt::format("there is no parity for {}: {}", describe(lacking), cause));
  }
}

}  // namespace pmgpu::detail
