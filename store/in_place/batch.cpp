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
    const TablePatches& table = tables.emplace_back(sum_batch(array, patches));
    if (!table.indices.empty()) sections.push_back(table.section(id));
  }
  if (!sections.empty()) commit_through_log(passed.writer, {}, sections);
}

}  // namespace pmgpu::detail
