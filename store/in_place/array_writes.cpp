#include "store/in_place/array_writes.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"
#include "store/in_place/log_region.hpp"
#include "store/in_place/redo_log.hpp"

namespace pmgpu::detail {

ArrayWrites::~ArrayWrites() {
  for (const auto& [id, rows] : appended_) rows.discard();
}

void ArrayWrites::reserve(std::uint64_t unit, std::uint64_t count, std::uint64_t span) {
  const std::uint64_t entries = count * (unit + sizeof(std::uint64_t));
  const std::uint64_t pages = std::min(count, span / ArrayLog::kRegionBytes);
  const std::uint64_t parity = gives_parity_ ? ParityLayout::most_touched(unit, count, span) : 0;
  // The values may come in many sections, each with a header and ragged ends.
  log_.reserve(entries + (entries / 128) + ((pages + parity) * (kBlockBytes + 64)) +
               std::min(128_KiB, entries));
}

// A section has whole units, so the ragged ends get smaller ones than the blocks between them.
void ArrayWrites::write(const ArrayRecord& array, std::uint64_t offset,
                        std::span<const std::byte> bytes) {
  constexpr std::uint64_t kMostEntries = 4096;
  std::vector<std::uint64_t> indices;
  while (!bytes.empty()) {
    const std::uint64_t lead = offset % kBlockBytes;
    const std::uint64_t part =
        lead == 0 && bytes.size() >= kBlockBytes
            ? std::min(round_down(bytes.size(), kBlockBytes), kMostEntries * kBlockBytes)
            : std::min<std::uint64_t>(bytes.size(), kBlockBytes - lead);
    const std::uint64_t unit = std::gcd(offset, std::min(part, kBlockBytes));
    indices.resize(part / unit);
    std::iota(indices.begin(), indices.end(), offset / unit);
    scatter(array, {unit, indices, bytes.data()});
    offset += part;
    bytes = bytes.subspan(part);
  }
}

void ArrayWrites::scatter(const ArrayRecord& array, const Patches& patches) {
  require_unspoiled();
  if (patches.indices.empty()) return;
  spoiled_ = true;
  log_.prefer(array.devices());
  const auto [indices_at, values_at] = log_.append(array.id, LogTarget::data, patches);
  index_[array.id].add_data(patches.unit, patches.indices, indices_at, values_at);
  spoiled_ = false;
}

void ArrayWrites::copy_from(const StoredArray& source, const ArrayRecord& array,
                            const std::vector<Extent>& runs) {
  constexpr std::uint64_t kStepBytes = 16_MiB;
  reserve(kBlockBytes, ceil_div(total_bytes(runs), kBlockBytes), array.bytes);
  std::vector<std::byte> piece;
  for (const Extent run : runs) {
    for (std::uint64_t at = run.offset; at < run.end(); at += kStepBytes) {
      piece.resize(std::min(kStepBytes, run.end() - at));
      source.read(at, piece, Verify::yes);
      write(array, at, piece);
    }
  }
}

void ArrayWrites::copy_parity_from(const StoredArray& source, const std::vector<Extent>& runs) {
  const ArrayRecord& array = source.record();
  const ParityLayout layout(array);
  for (const std::vector<Extent>& step : cut_into_steps(runs, 4_MiB)) {
    std::vector<std::uint64_t> numbers;
    std::vector<Page> blocks;
    for (const Extent run : step) {
      for (std::uint64_t at = run.offset; at < run.end(); at += kBlockBytes) {
        if (!layout.has_members(at / kBlockBytes)) continue;  // it was saved for a longer state
        numbers.push_back(at / kBlockBytes);
        read_or_spoil(source.medium(), array.parity().offset + at, blocks.emplace_back());
      }
    }
    if (numbers.empty()) continue;
    log_.prefer(array.devices());
    const Patches patches{kBlockBytes, numbers, blocks.front().data()};
    index_[array.id].add_parity(numbers,
                                log_.append(array.id, LogTarget::parity, patches).values_at);
  }
}

void ArrayWrites::append(std::uint64_t array_id, std::shared_ptr<DraftArray> rows) {
  appended_[array_id].add(std::move(rows));
}

ReadLog ArrayWrites::reader() const {
  return [this](std::uint64_t offset, std::span<std::byte> out) { log_.read(offset, out); };
}

void ArrayWrites::patch(std::uint64_t array_id, std::uint64_t offset,
                        std::span<std::byte> bytes) const {
  require_unspoiled();
  if (index_.contains(array_id)) index_.at(array_id).patch(offset, bytes, reader());
}

std::vector<std::uint64_t> ArrayWrites::array_ids() const {
  std::vector<std::uint64_t> ids;
  ids.reserve(index_.size());
  for (const auto& [id, changes] : index_) ids.push_back(id);
  return ids;
}

void ArrayWrites::require_unspoiled() const {
  if (spoiled_) fail(Errc::invalid_argument, "a write in this transaction failed; begin another");
}

void ArrayWrites::require_settled() const {
  require_unspoiled();
  for (const auto& [id, rows] : appended_) rows.require_settled();
}

void ArrayWrites::log_page(std::uint64_t array_id, std::uint64_t region, const TablePage& page) {
  const Patches one{kBlockBytes, {&region, 1}, reinterpret_cast<const std::byte*>(&page)};
  index_[array_id].add_page(region, log_.append(array_id, LogTarget::tables, one).values_at);
}

// The new sums go into the log, so that a replay cannot give damage a good checksum.
void ArrayWrites::log_sums(const StoredArray& before, const StoredArray& array, ParityLog* parity) {
  constexpr std::uint64_t kRegionsAtOnce = 256;
  const auto changes = index_.find(array.record().id);
  if (changes == index_.end()) return;
  const std::vector<std::uint64_t> regions = changes->second.regions();
  for (std::uint64_t first = 0; first < regions.size(); first += kRegionsAtOnce) {
    std::vector<std::optional<TablePage>> pages(std::min(kRegionsAtOnce, regions.size() - first));
    parallel_for(pages.size(), 1, [&](std::uint64_t i, std::uint64_t) {
      pages[i] = sum_region(before, array, changes->second, regions[first + i], reader(), parity);
    });
    for (std::uint64_t i = 0; i < pages.size(); ++i) {
      if (const std::optional<TablePage>& page = pages[i])
        log_page(changes->first, regions[first + i], *page);
    }
    if (parity != nullptr) parity->flush();
  }
}

ArrayRecord ArrayWrites::log_new_rows(const StoredArray& array, const NewRows& rows,
                                      ParityLog* parity) {
  const ArrayRecord& old = array.record();
  NewRows::Joint joint = rows.write_behind(array, parity);
  const std::uint64_t start = round_down(old.bytes, kBlockBytes);
  patch(old.id, start, joint.block);
  write(old, start, joint.block);
  const StoredArray longer(array.store(), array.name(), joint.longer);
  log_sums(array, longer, parity);
  if (joint.sums.empty()) return joint.longer;

  const std::uint64_t region = old.blocks() / kSumsPerPage;
  TablePage page;
  if (!index_[old.id].read_page(region, page, reader()) && !longer.table().read_page(region, page))
    array.require(ReadStatus::bad_table(region * ArrayLog::kRegionBytes));
  std::ranges::copy(joint.sums, &page.sums[old.blocks() % kSumsPerPage]);
  page.checksum = longer.table().checksum_of(page, region);
  log_page(old.id, region, page);
  return joint.longer;
}

ArrayRecord ArrayWrites::complete_log(const StoredArray& array, bool is_restored,
                                      InPlaceEdit& change) {
  ArrayRecord record = array.record();
  const auto rows = appended_.find(record.id);
  const bool grows = rows != appended_.end();
  ParityLog parity(array, record.bytes + (grows ? rows->second.bytes() : 0), log_, index_);
  ParityLog* const changing = record.has_parity && !is_restored ? &parity : nullptr;
  if (grows) {
    record = log_new_rows(array, rows->second, changing);
  } else {
    log_sums(array, array, changing);
  }
  change.touched_parity = parity.finish(
      [&](std::uint64_t offset, std::span<std::byte> block) { patch(record.id, offset, block); });
  return record;
}

bool ArrayWrites::make_room(const Writer& writer, const CatalogEdit& edit,
                            const std::set<std::uint64_t>& ids) const {
  // An array that a snapshot puts back is not the catalog's, and has its place.
  if (edit.restored) return false;
  bool has_moved = false;
  std::vector<std::uint64_t> written;
  for (const auto& [name, record] : edit.find(*writer.store()->catalog(), ids)) {
    const auto rows = appended_.find(record.id);
    if (rows != appended_.end() && rows->second.make_room(writer, record.id)) has_moved = true;
    if (index_.contains(record.id)) written.push_back(record.id);
  }
  return leave_shared_blocks(writer, written) || has_moved;
}

ArrayUses::Token ArrayWrites::begin_change(const StoredArray& array, InPlaceEdit& change) const {
  const auto writes = index_.find(array.record().id);
  if (writes == index_.end()) return nullptr;
  array.require_changeable(Verify::yes);
  change.revises = true;
  change.touched = writes->second.spans();
  return array.store()->uses().begin_change(array.name(), writes->first);
}

void ArrayWrites::commit(const ChangeGate& passed, const std::function<CatalogEdit()>& make_edit) {
  const Writer& writer = passed.writer;
  const std::shared_ptr<Store>& store = writer.store();
  CatalogEdit edit = make_edit();
  if (is_empty()) return writer.commit(std::move(edit));

  const TraceRange trace("commit writes in place");
  std::set<std::uint64_t> ids;
  for (const auto& [id, writes] : index_) ids.insert(id);
  for (const auto& [id, rows] : appended_) ids.insert(id);
  if (make_room(writer, edit, ids)) edit = make_edit();

  std::vector<ArrayUses::Token> changes;
  std::vector<std::uint64_t> growing;
  LogIndex staying;
  for (auto& [name, record] : edit.find(*store->catalog(), ids)) {
    const std::uint64_t id = record.id;
    const StoredArray array(store, name, record);
    InPlaceEdit& change = edit.in_place[id];
    changes.push_back(begin_change(array, change));
    record = complete_log(array, edit.restored.has_value(), change);
    if (appended_.contains(id)) {
      edit.arrays[{name}] = record;
      growing.push_back(id);
    }
    if (!index_.contains(id)) continue;
    const ArrayLog& logged = staying.insert(index_.extract(id)).position->second;
    change.touched_exactly = [this, &logged] { return logged.blocks(reader()); };
    const std::uint64_t last = record.blocks() - 1;
    if (TablePage page; logged.read_page(last / kSumsPerPage, page, reader()))
      change.last_sum = page.sums[last % kSumsPerPage];
    reserve_targets(*store, record, logged.spans());
    reserve_parity(*store, record, logged.parity_runs());
  }
  if (staying.empty()) return writer.commit(std::move(edit));
  const auto delay = delay_new_reads(*store, growing);
  commit_through_log(writer, std::move(edit), log_, staying);
}

}  // namespace pmgpu::detail
