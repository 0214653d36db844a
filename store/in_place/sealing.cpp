#include "store/in_place/sealing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/trace.hpp"
#include "store/in_place/old_blocks.hpp"
#include "store/in_place/redo_log.hpp"
#include "store/parity/healing.hpp"
#include "store/parity/parity_builder.hpp"
#include "store/upkeep/block_copy.hpp"

namespace pmgpu::detail {
namespace {

/// `parity` may be null.
std::vector<std::uint32_t> sum_unsealed(const StoredArray& array, const EditMemory* memory,
                                        ParityBuilder* parity) {
  const Extent unsealed = array.record().in_place.unsealed;
  std::vector<std::uint32_t> sums(unsealed.bytes / kBlockBytes);
  const auto sums_from = [&](std::uint64_t offset) {
    return std::span(sums).subspan((offset - unsealed.offset) / kBlockBytes);
  };
  const Extent held = memory != nullptr ? memory->blocks() : Extent{};
  if (memory != nullptr && parity != nullptr) {
    parity->add_and_sum(held.offset, {memory->at(held.offset), array.blocks_around(held).bytes},
                        sums_from(held.offset));
  }
  for (const Extent rest : unsealed.without(held)) {
    array.scan(rest, Verify::no, [&](const StoredArray::Share& share) {
      std::copy(share.sums.begin(), share.sums.end(), sums_from(share.own.offset).begin());
      if (parity != nullptr) parity->add(share.own.offset, share.blocks);
    });
  }
  return sums;
}

/// Parity that covers the range does not count yet, and so needs no log.
std::vector<std::uint32_t> sum_and_write_parity(const StoredArray& array,
                                                const EditMemory* memory) {
  ParityBuilder parity(*array.store(), array.record(), array.record().in_place.unsealed);
  std::vector<std::uint32_t> sums = sum_unsealed(array, memory, &parity);
  parity.finish();
  return sums;
}

/// The runs of parity that cover `unsealed`. The sealed blocks that share it are healed while it
/// still counts.
std::vector<Extent> give_up_parity(const StoredArray& array, Extent unsealed) {
  if (!array.record().has_parity) return {};
  const ParityLayout layout(array.record());
  for (const std::vector<Extent>& step : cut_into_steps(layout.beside(unsealed), 4_MiB))
    read_old_blocks(array, step, BlockImage(array.record(), step));
  std::vector<Extent> runs = layout.parity_over(unsealed);
  reserve_parity(*array.store(), array.record(), runs);
  return runs;
}

/// Writes the pages that nobody reads while the range is unsealed. Those at its ends also hold sums
/// that count, and must not be torn, so they are returned for the log.
TablePatches write_sums(const StoredArray& array, std::span<const std::uint32_t> sums) {
  const ChecksumTable table = array.table();
  const Extent unsealed = array.record().in_place.unsealed;
  const std::uint64_t first_block = unsealed.offset / kBlockBytes;
  const auto sums_of = [&](Extent blocks) {
    return sums.subspan((blocks.offset / kBlockBytes) - first_block, blocks.bytes / kBlockBytes);
  };
  TablePatches shared;
  Extent alone;
  for (auto index = first_block / kSumsPerPage; index * kSumsPerPage < first_block + sums.size();
       ++index) {
    if (unsealed.contains(table.blocks_of(index))) {
      alone = hull_of(alone, table.blocks_of(index));
      continue;
    }
    TablePage& page = shared.pages.emplace_back();
    shared.indices.push_back(index);
    if (!table.read_page(index, page))
      array.require(ReadStatus::bad_table(table.blocks_of(index).offset));
    const Extent blocks = unsealed.overlap(table.blocks_of(index));
    const auto fresh = sums_of(blocks);
    std::copy(fresh.begin(), fresh.end(), &page.sums[blocks.offset / kBlockBytes % kSumsPerPage]);
    page.checksum = table.checksum_of(page, index);
  }
  if (alone.bytes == 0) return shared;
  const Store& store = *array.store();
  store.for_each_present_copy(array.record(), [&](Medium& medium, const ArrayRecord& copy) {
    ChecksumTable(medium, store.uuid(), copy)
        .write(sums_of(alone), alone.offset / kBlockBytes / kSumsPerPage);
  });
  return shared;
}

StoredArray array_with_id(const std::shared_ptr<Store>& store, std::uint64_t id) {
  const auto catalog = store->catalog();
  const auto [name, record] = catalog->find(id);
  return {store, *name, *record};
}

/// Stores may be visible and not durable, and the page cache keeps those whose write failed.
void settle_unsealed(const StoredArray& array) {
  const Extent place = array.record().on_medium(array.record().in_place.unsealed);
  if (place.bytes == 0) return;
  array.medium().flush(place);
  array.store()->sync();
  if (array.medium().drop_cache(place)) array.store()->sync();
}

void commit_sums(const Writer& writer, const StoredArray& array,
                 std::span<const std::uint32_t> sums, EditMark mark) {
  const std::uint64_t id = array.record().id;
  if (sums.empty() && array.record().in_place.mark == mark) return;
  const TablePatches shared = sums.empty() ? TablePatches{} : write_sums(array, sums);
  CatalogEdit edit{.in_place = {{id, {.unsealed = Extent{}, .mark = mark}}}};
  if (!sums.empty() && array.record().in_place.unsealed.end() == array.record().all_blocks().end())
    edit.in_place[id].last_sum = sums.back();
  if (shared.indices.empty()) return writer.commit(std::move(edit));
  DraftLog log(writer.store());
  commit_through_log(writer, std::move(edit), std::array{shared.section(id)}, log);
}

EditMark mark_after_crash(const StoredArray& array, std::span<const std::uint32_t> sums) {
  const ArrayRecord& record = array.record();
  std::vector<std::uint32_t> old_sums(sums.size());
  const bool is_unchanged =
      array.table().read(record.in_place.unsealed.offset / kBlockBytes, old_sums) &&
      std::ranges::equal(old_sums, sums);
  // An unsafe shutdown may have undone stores that were persisted.
  if (!is_unchanged || array.store()->shutdowns().data_is_in_doubt()) return EditMark::in_doubt;
  return std::max(record.in_place.mark, EditMark::interrupted);
}

void seal_after_crash(const Writer& writer, const StoredArray& array) {
  const ArrayRecord& record = array.record();
  array.require_changeable(Verify::yes);
  reserve_targets(*array.store(), record, {record.all_blocks()});
  if (record.has_parity) reserve_parity(*array.store(), record, {{0, record.parity().bytes}});
  settle_unsealed(array);
  make_copies_alike(writer, record.id);
  const std::vector<std::uint32_t> sums = sum_and_write_parity(array, nullptr);
  const EditMark mark = mark_after_crash(array, sums);
  // The doubt must outlast the old sums, which are its only other evidence.
  if (mark == EditMark::in_doubt && record.in_place.mark != mark)
    writer.commit({.in_place = {{record.id, {.mark = mark}}}});
  commit_sums(writer, array, sums, mark);
}

}  // namespace

EditMark mark_if_sealed_now(const StoredArray& version) {
  const StoredArray array = version.with_all_rows();
  const InPlace& state = array.record().in_place;
  if (state.unsealed.bytes == 0) return state.mark;
  const EditMark mark = mark_after_crash(array, sum_unsealed(array, nullptr, nullptr));
  // A writer that has come since may have rewritten the old sums.
  const InPlace now = array.store()->revisions().news_of(array.record()).state;
  return now == state ? mark : EditMark::in_doubt;
}

void unseal(const Writer& writer, const StoredArray& array, Extent blocks, Verify verify) {
  const TraceRange trace("unseal an array");
  const ArrayRecord& record = array.record();
  const Extent left_over = record.in_place.unsealed;
  const Extent unsealed = hull_of(blocks, left_over);
  if (unsealed.bytes == 0) return;
  Medium& medium = array.medium();
  // Without the caller's word, damage in the gap between the two must not get a good checksum.
  for (const Extent sealed : unsealed.without(left_over)) {
    for (const Extent part : sealed.without(verify == Verify::yes ? Extent{} : blocks))
      verify_healing(array, part);
  }
  reserve_targets(*writer.store(), record, {unsealed});
  // A killed writer's stores may be visible and not durable, and recovery will build on them.
  if (left_over.bytes > 0) medium.flush(record.on_medium(left_over));

  const InPlaceEdit begun{.unsealed = unsealed,
                          .log = LogState::none,
                          .touched = {unsealed},
                          .touched_parity = give_up_parity(array, unsealed),
                          .revises = true,
                          .begins_edit = true};
  writer.commit({.in_place = {{record.id, begun}}});
  if (left_over.bytes > 0 && medium.drop_cache(record.on_medium(left_over))) array.store()->sync();
}

std::vector<Reservation> room_to_seal(const Writer& writer, const ArrayRecord& array,
                                      Extent blocks) {
  const Extent unsealed = hull_of(blocks, array.in_place.unsealed);
  if (unsealed.bytes == 0 || unsealed == array.all_blocks()) return {};
  const ArrayRecord two_pages_and_a_header{.bytes = 3 * kBlockBytes};
  std::vector<Reservation> room;
  DeviceMask taken;
  for (const unsigned device : array.devices() & writer.store()->devices().durable()) {
    room.push_back(writer.take(two_pages_and_a_header.stored_bytes(), DeviceMask::of(device), taken)
                       .reservation);
    taken |= DeviceMask::of(device_of(room.back()->offset));
  }
  return room;
}

void make_copies_alike(const Writer& writer, std::uint64_t array_id) {
  const Store& store = *writer.store();
  const StoredArray array = array_with_id(writer.store(), array_id);
  const ArrayRecord& lead = array.record();
  const Extent unsealed = lead.in_place.unsealed;
  if (unsealed.bytes == 0) return;
  store.for_each_present_copy(lead, [&](Medium&, const ArrayRecord& copy) {
    if (copy.device() != lead.device())
      copy_blocks(store.devices(), {lead.on_medium(unsealed)}, copy.on_medium(unsealed).offset);
  });
}

void seal(const Writer& writer, std::uint64_t array_id, const EditMemory* memory) {
  const TraceRange trace("seal an array");
  const StoredArray array = array_with_id(writer.store(), array_id);
  commit_sums(writer, array, sum_and_write_parity(array, memory), EditMark::none);
}

void seal_abandoned(const Writer& writer, std::uint64_t array_id, EditMark mark) {
  const TraceRange trace("seal an array");
  const StoredArray array = array_with_id(writer.store(), array_id);
  // The commit's first sync makes the mapped stores durable.
  array.medium().flush(array.record().on_medium(array.record().in_place.unsealed));
  make_copies_alike(writer, array_id);
  commit_sums(writer, array, sum_and_write_parity(array, nullptr), mark);
}

std::vector<std::string> seal_after_crash(const Writer& writer) {
  const std::shared_ptr<Store>& store = writer.store();
  std::vector<std::string> warnings;
  const auto catalog = store->catalog();
  for (const std::uint64_t id : catalog->unsealed()) {
    if (store->uses().edit_of(id)) continue;
    const auto [name, array] = catalog->find(id);
    try {
      seal_after_crash(writer, StoredArray(store, *name, *array));
    } catch (const Error& error) {
      store->require_sound();
      warnings.push_back(fmt::format("array {} cannot be sealed: {}", quote(*name), error.what()));
    }
  }
  return warnings;
}

}  // namespace pmgpu::detail
