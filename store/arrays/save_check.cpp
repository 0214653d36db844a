#include "store/arrays/save_check.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "store/arrays/older_save.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/devices/device_check.hpp"
#include "store/format/checksum_table.hpp"
#include "store/parity/scrubber.hpp"

namespace pmgpu::detail {
namespace {

bool is_still_stored(Store& store, const ArrayRecord& record) {
  bool found = false;
  for_each_stored_array(
      *store.revisions().newest_catalog(), [&](std::string_view, const ArrayRecord& array) {
        found = found ||
                (array.id == record.id && array.has_copy_at(record.data_offset) && !array.slide);
      });
  return found;
}

/// True if the older save is the current one now.
bool go_back(const Writer& writer, const std::string& name, const ObjectRecord& object,
             SaveRecords older, CheckReport& report) {
  const std::shared_ptr<Store>& store = writer.store();
  // Read once more, since it is given up for good.
  if (are_whole(store, name, object.arrays)) return false;
  const bool is_moving =
      std::ranges::any_of(object.aside, [](const auto& entry) { return bool(entry.second.slide); });
  if (is_moving) return false;
  for (const auto& [member, array] : older.arrays) {
    if (!fault_in_unlocked(store, member_label(name, member), array, &report.repaired)) continue;
    report.problems.push_back(
        fmt::format("the older save of checkpoint {}, {}, is damaged too, in {}; both are kept",
                    quote(name), describe_step(older), quote(member)));
    return false;
  }
  if (older.digests &&
      fault_in_unlocked(store, member_label(name, "digests"), *older.digests, &report.repaired)) {
    older.digests.reset();
  }
  const std::string outcome = fmt::format(
      "checkpoint {} had a damaged save, {}, which is gone; its older save, {}, was verified and "
      "is now the current one",
      quote(name), describe_step(current_save_of(object)), describe_step(older));
  writer.commit({.objects = {{name, make_checkpoint(std::move(older))}}});
  report.repaired.push_back(outcome);
  return true;
}

}  // namespace

void verify_members(const std::shared_ptr<Store>& store, const std::string& name,
                    const ArrayRecords& arrays, const RunSteps& run) {
  constexpr std::uint64_t kStepBytes = 4_MiB;
  std::vector<StoredArray> members;
  std::vector<std::pair<std::size_t, Extent>> steps;
  for (const auto& [member, record] : arrays) {
    for (std::uint64_t at = 0; at < record.bytes; at += kStepBytes)
      steps.emplace_back(members.size(), record.all_blocks().overlap({at, kStepBytes}));
    members.emplace_back(store, member_label(name, member), record);
  }
  const auto verify = [&](std::uint64_t step) {
    const StoredArray& array = members[steps[step].first];
    array.reading({}, Verify::yes, [&] { array.scan(steps[step].second, Verify::yes); });
  };
  if (run) return run(steps.size(), verify);
  parallel_for(steps.size(), 1, [&](std::uint64_t step, std::uint64_t) { verify(step); });
}

bool are_whole(const std::shared_ptr<Store>& store, const std::string& name,
               const ArrayRecords& arrays, const RunSteps& run) {
  try {
    verify_members(store, name, arrays, run);
  } catch (const Error& error) {
    if (!is_damage(error.code()) && error.code() != Errc::device_missing) throw;
    return false;
  }
  return true;
}

std::optional<std::string> fault_in_unlocked(const std::shared_ptr<Store>& store,
                                             const std::string& label, const ArrayRecord& record,
                                             std::vector<std::string>* repaired) {
  if (record.slide || (record.devices() && !(record.devices() & store->devices().present())))
    return std::nullopt;
  const StoredArray array(store, label, record);
  try {
    CopyCheck copies;
    Scrubber scrubber(repaired != nullptr ? Scrubber::Repair::yes : Scrubber::Repair::no);
    copies.check_each(
        array, [&](const StoredArray& copy) { scrubber.check(array, copy, record.all_blocks()); });
    if (std::string healed = scrubber.describe_healed(label);
        repaired != nullptr && !healed.empty())
      repaired->push_back(std::move(healed));
    if (repaired == nullptr && scrubber.count_left() > 0)
      throw Error(Errc::damaged, scrubber.describe_left(label));
    if (copies.unsound()) return std::nullopt;  // another is whole
  } catch (const Error& error) {
    if (!is_damage(error.code())) throw;
    return is_still_stored(*store, record) ? std::optional(error.what()) : std::nullopt;
  }
  const ChecksumTable table = array.table();
  const auto pages = table.find_bad_pages();
  if (pages.empty() || (repaired == nullptr && !is_still_stored(*store, record)))
    return std::nullopt;
  std::string fault = fmt::format("a checksum table of array {} has a damaged page", quote(label));
  const auto mend = [&](ChecksumTable::BadPage page) { return table.repair(page); };
  if (repaired == nullptr || !std::ranges::all_of(pages, mend)) return fault;
  repaired->push_back(std::move(fault));
  return std::nullopt;
}

void check_aside(const std::shared_ptr<Store>& store, const std::string& name,
                 const ObjectRecord& object, const Writer* repairer, std::size_t first_problem,
                 CheckReport& report) {
  bool is_present = true;
  for_each_array(object, [&](const ArrayRecord& array) {
    is_present = is_present &&
                 !(array.devices() - store->devices().present() - store->devices().volatiles());
  });
  // A device that comes back may have a whole copy of what would be given up.
  const bool repair = repairer != nullptr && is_present;
  const bool is_damaged = std::ranges::find(report.damaged, name) != report.damaged.end();
  const auto older = older_save_of(object);
  if (repair && is_damaged && older) {
    if (!go_back(*repairer, name, object, *older, report)) return;
    std::erase(report.damaged, name);
    report.problems.resize(first_problem);
    return;
  }

  ArrayRecords sound = object.aside;
  std::erase_if(sound, [&](const auto& entry) {
    return fault_in_unlocked(store, member_label(name, entry.first), entry.second,
                             repair ? &report.repaired : nullptr)
        .has_value();
  });
  if (sound.size() == object.aside.size()) return;
  (repair ? report.repaired : report.problems)
      .push_back(fmt::format("what {} keeps aside for its next save is damaged", quote(name)));
  if (!repair) return;
  // The object itself is whole, so the repair is to let the rest go.
  auto alone = std::make_shared<ObjectRecord>(object);
  alone->aside.clear();
  repairer->commit({.objects = {{name, std::move(alone)}}});
}

}  // namespace pmgpu::detail
