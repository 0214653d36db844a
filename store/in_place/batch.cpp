#include "store/in_place/batch.hpp"

#include <deque>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/in_place/batch_sums.hpp"
#include "store/in_place/growth.hpp"
#include "store/in_place/redo_log.hpp"

namespace pmgpu::detail {
namespace {

/// Its parity comes into the log a part at a time, which would otherwise move as it grows.
void make_room(DraftLog& log, const ArrayRecord& array, const Patches& patches) {
  const std::uint64_t count = patches.indices.size();
  const std::uint64_t span = patches.hull().bytes;
  const std::uint64_t blocks = ParityLayout::most_touched(patches.unit, count, span) +
                               std::min(count, (span / ArrayLog::kRegionBytes) + 2);
  log.prefer(array.devices());
  log.reserve(DraftLog::bytes_of(patches) + (blocks * (kBlockBytes + 64)));
}

}  // namespace

ChangeGate pass_gate(Store& store, std::span<const ArrayPatches> batch) {
  std::vector<std::uint64_t> ids;
  ids.reserve(batch.size());
  for (const ArrayPatches& array : batch) ids.push_back(array.array_id);
  return pass_gate(store, [&] { return ids; });
}

void commit_batch(const ChangeGate& passed, std::span<const ArrayPatches> batch) {
  const TraceRange trace("commit a batch");
  const std::shared_ptr<Store>& store = passed.writer.store();
  std::vector<std::uint64_t> ids;
  for (const ArrayPatches& array : batch) {
    if (!array.patches.indices.empty()) ids.push_back(array.array_id);
  }
  leave_shared_blocks(passed.writer, ids);
  const auto catalog = store->catalog();
  std::vector<ArrayUses::Token> changes;
  std::deque<TablePatches> tables;
  std::vector<LogSection> sections;
  CatalogEdit edit;
  DraftLog log(store);
  LogIndex logged_parity;
  for (const auto& [name, id, patches] : batch) {
    if (patches.indices.empty()) continue;
    const ArrayRecord* const record = catalog->find(id).second;
    if (record == nullptr) {
      fail(Errc::not_found, "array {} was removed or replaced after it was added to this batch",
           quote(name));
    }
    patches.require_fit(name, record->bytes);
    const StoredArray array(store, name, *record);
    array.require_changeable(Verify::yes);
    // Applying maps all of it, and must not fail once the log is committed.
    require_no_bad_block(array, record->all_blocks());
    changes.push_back(store->uses().begin_change(name, id));
    sections.push_back({id, LogTarget::data, patches});
    ParityLog parity(array, record->bytes, log, logged_parity);
    if (record->has_parity && !record->in_place.unsealed.contains(patches.hull()))
      make_room(log, *record, patches);
    const TablePatches& table =
        tables.emplace_back(sum_batch(array, patches, record->has_parity ? &parity : nullptr));
    edit.in_place[id].touched_parity = parity.finish(std::bind_front(&Patches::patch, patches));
    if (!table.indices.empty()) sections.push_back(table.section(id));
  }
  if (!sections.empty())
    commit_through_log(passed.writer, std::move(edit), sections, log, logged_parity);
}

}  // namespace pmgpu::detail
