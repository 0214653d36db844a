#include "store/in_place/batch.hpp"

#include <deque>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/in_place/block_image.hpp"
#include "store/in_place/redo_log.hpp"

namespace pmgpu::detail {
namespace {

struct BlockSums {
  std::uint64_t block;
  std::uint32_t before;
  std::uint32_t after;
};

/// Of the sealed blocks that are touched, in shares, in address order.
std::vector<std::vector<BlockSums>> sum_touched(const StoredArray& array, const Patches& patches) {
  const ArrayRecord& record = array.record();
  std::vector<Extent> shares;
  for (const Extent sealed : record.all_blocks().without(record.in_place.unsealed)) {
    for (const Extent share : patches.shares_of(sealed)) shares.push_back(share);
  }
  std::vector<std::vector<BlockSums>> sums(shares.size());
  parallel_for(shares.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    const std::vector<Extent> blocks = patches.blocks_in(shares[index]);
    const BlockImage image(record, blocks);
    naming_place(array.name(), record, shares[index].offset,
                 [&] { array.medium().read_bulk(image.pieces(blocks)); });
    image.sum_sealed(blocks, [&](std::uint64_t offset, std::uint32_t sum) {
      sums[index].push_back({offset / kBlockBytes, sum, 0});
    });
    for (const Extent run : blocks) patches.patch(run.offset, image.at(run));
    auto next = sums[index].begin();
    image.sum_sealed(blocks, [&](std::uint64_t, std::uint32_t sum) { (next++)->after = sum; });
  });
  return sums;
}

/// The new sums go into the log, so that a replay cannot give damage a good checksum.
TablePatches verify_and_sum(const StoredArray& array, const Patches& patches) {
  const ChecksumTable table = array.table();
  TablePatches changed;
  for (const std::vector<BlockSums>& share : sum_touched(array, patches)) {
    for (const auto [block, before, after] : share) {
      const std::uint64_t index = block / kSumsPerPage;
      if (changed.indices.empty() || changed.indices.back() != index) {
        changed.indices.push_back(index);
        if (!table.read_page(index, changed.pages.emplace_back())) {
          array.require(ReadStatus::bad_table(block * kBlockBytes));
        }
      }
      std::uint32_t& sum = changed.pages.back().sums[block % kSumsPerPage];
      if (sum != before) array.require(ReadStatus::bad_block(block * kBlockBytes));
      sum = after;
    }
  }
  for (std::size_t i = 0; i < changed.pages.size(); ++i) {
    changed.pages[i].checksum = table.checksum_of(changed.pages[i], changed.indices[i]);
  }
  return changed;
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
  const auto catalog = store->catalog();
  const BadBlocks bad = store->medium().bad_blocks();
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
    naming_place(name, *record, 0, [&] {
      require_no_bad_block(array.medium(), bad, record->on_medium(record->all_blocks()));
    });
    changes.push_back(store->uses().begin_change(name, id));
    sections.push_back({id, LogTarget::data, patches});
    const TablePatches& table = tables.emplace_back(verify_and_sum(array, patches));
    if (!table.indices.empty()) sections.push_back(table.section(id));
  }
  if (!sections.empty()) commit_through_log(passed.writer, {}, sections);
}

}  // namespace pmgpu::detail
