#include "store/parity/healing.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/threads/interruption.hpp"
#include "store/parity/rebuilding.hpp"

namespace pmgpu::detail {
namespace {

/// A reader lays a log or a move over such an array, which a write would not go through.
bool is_at_rest(const ArrayRecord& array) {
  return !array.slide && array.in_place.log == LogState::none;
}

bool heal_block(const StoredArray& array, const StoredArray& copy, std::uint64_t offset) {
  const std::optional<Page> page = rebuild_block(array, offset);
  if (!page) return false;
  const ArrayRecord& record = copy.record();
  array.store()->repairs().note_rebuilt(array.name(), record, offset);
  return overwrite_damage(copy, record.data_offset + offset,
                          std::span(*page).first(copy.blocks_around({offset, 1}).bytes));
}

void heal_waiting(const Writer& writer) {
  Store& store = *writer.store();
  const Repairs::Waiting waiting = store.repairs().take_waiting();
  bool has_healed = false;
  for (const auto catalog = store.catalog(); const auto& [name, object] : catalog->objects()) {
    for (const auto& [member, array] : object->arrays) {
      const auto found = waiting.find(array.id);
      if (found == waiting.end()) continue;
      std::vector<Extent> runs;
      for (const std::uint64_t offset : found->second) add_run(runs, {offset, kBlockBytes});
      has_healed |= heal({writer.store(), member_label(name, member), array}, runs);
    }
  }
  if (has_healed) store.sync();
}

}  // namespace

bool overwrite_damage(const StoredArray& copy, std::uint64_t offset,
                      std::span<const std::byte> bytes) {
  const std::uint64_t start = copy.location_of(round_down(offset, kBlockBytes));
  Medium& medium = copy.store()->medium_at(start);
  // The rest of the block may belong to other small arrays, or to rows that a snapshot has.
  alignas(kBlockBytes) Page page{};
  const bool is_read = try_read(medium, start, page, &Medium::read_uncached);
  const Extent twins = copy.record().place();
  if (!is_read &&
      !(copy.record().is_small() &&
        try_read(medium, start == twins.offset ? start + kBlockBytes : twins.offset, page)))
    page = {};
  const auto own = std::span(page).subspan(offset % kBlockBytes, bytes.size());
  if (is_read && std::ranges::equal(own, bytes)) return true;
  std::ranges::copy(bytes, own.begin());
  try {
    medium.reserve({start, kBlockBytes});
    // A buffered write would fail only in the next sync, which ends the writer.
    medium.write_bulk(std::array{IoPiece{start, page}});
  } catch (const Error&) {
    return false;
  }
  if (Page written; !try_read(medium, start, written, &Medium::read_uncached) || written != page)
    return false;
  copy.store()->repairs().note_healed(device_of(start) == copy.record().device() ? offset : start);
  return true;
}

bool heal(const StoredArray& array, const std::vector<Extent>& runs) {
  if (!array.is_redundant() || !is_at_rest(array.record())) return false;
  bool has_healed = false;
  for (const StoredArray& copy : array.each_copy()) {
    for (const Extent run : runs) {
      const Extent own = run.overlap(array.record().all_blocks());
      if (own.bytes == 0) continue;
      for (const std::uint64_t offset : find_damage(copy, own))
        has_healed |= heal_block(array, copy, offset);
    }
  }
  return has_healed;
}

void heal_bad_blocks(Store& store, std::uint64_t array_id, Extent blocks) {
  const auto catalog = store.catalog();
  const auto [name, record] = catalog->find(array_id);
  if (record == nullptr) return;
  std::vector<Extent> runs;
  store.for_each_present_copy(*record, [&](Medium& medium, const ArrayRecord& copy) {
    for (const Extent bad : medium.bad_blocks().runs) {
      if (const Extent own = bad.overlap(copy.on_medium(blocks)); own.bytes > 0)
        runs.push_back({own.offset - copy.data_offset, own.bytes});
    }
  });
  if (!runs.empty()) heal({store.shared_from_this(), *name, *record}, runs);
}

void verify_healing(const StoredArray& array, Extent blocks) {
  const StoredArray lead = array.only_on(array.record().device()).as_stored();
  try {
    lead.scan(blocks, Verify::yes);
  } catch (const Error& error) {
    if (!array.may_mend(error) || !heal(array, {blocks})) throw;
    lead.scan(blocks, Verify::yes);
  }
}

void heal_what_reads_found(Store& store) {
  if (!store.repairs().has_waiting() || store.has_failed()) return;
  const Interruptible paused(nullptr);  // a signal's handler may wait for a commit
  try {
    if (const std::optional<Writer> writer = Writer::if_free(store)) heal_waiting(*writer);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the read has its bytes
  }
}

}  // namespace pmgpu::detail
