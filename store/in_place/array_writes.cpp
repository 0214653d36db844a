#include "store/in_place/array_writes.hpp"

#include <numeric>

#include "base/error.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"
#include "store/in_place/log_region.hpp"
#include "store/in_place/redo_log.hpp"

namespace pmgpu::detail {

void ArrayWrites::reserve(std::uint64_t unit, std::uint64_t count, std::uint64_t span) {
  const std::uint64_t entries = count * (unit + sizeof(std::uint64_t));
  const std::uint64_t pages = std::min(count, span / ArrayLog::kRegionBytes);
  // The values may come in many sections, each with a header and ragged ends.
  log_.reserve(entries + (entries / 128) + (pages * (kBlockBytes + 64)) +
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
  require_settled();
  if (patches.indices.empty()) return;
  spoiled_ = true;
  const auto [indices_at, values_at] = log_.append(array.id, LogTarget::data, patches);
  index_[array.id].add_data(patches.unit, patches.indices, indices_at, values_at);
  spoiled_ = false;
}

ReadLog ArrayWrites::reader() const {
  return [this](std::uint64_t offset, std::span<std::byte> out) { log_.read(offset, out); };
}

void ArrayWrites::patch(std::uint64_t array_id, std::uint64_t offset,
                        std::span<std::byte> bytes) const {
  require_settled();
  if (touches(array_id)) index_.at(array_id).patch(offset, bytes, reader());
}

std::vector<std::uint64_t> ArrayWrites::array_ids() const {
  std::vector<std::uint64_t> ids;
  ids.reserve(index_.size());
  for (const auto& [id, changes] : index_) ids.push_back(id);
  return ids;
}

void ArrayWrites::require_settled() const {
  if (spoiled_) fail(Errc::invalid_argument, "a write in this transaction failed; begin another");
}

// The new sums go into the log, so that a replay cannot give damage a good checksum.
void ArrayWrites::append_sums(const StoredArray& array, ArrayLog& changes) {
  constexpr std::uint64_t kRegionsAtOnce = 256;
  const std::vector<std::uint64_t> regions = changes.regions();
  for (std::uint64_t first = 0; first < regions.size(); first += kRegionsAtOnce) {
    std::vector<std::optional<TablePage>> pages(std::min(kRegionsAtOnce, regions.size() - first));
    parallel_for(pages.size(), 1, [&](std::uint64_t i, std::uint64_t) {
      pages[i] = sum_region(array, changes, regions[first + i], reader());
    });
    for (std::uint64_t i = 0; i < pages.size(); ++i) {
      const std::optional<TablePage>& page = pages[i];
      if (!page) continue;
      const Patches one{kBlockBytes, std::span(regions).subspan(first + i, 1),
                        reinterpret_cast<const std::byte*>(&*page)};
      changes.add_page(regions[first + i],
                       log_.append(array.record().id, LogTarget::tables, one).values_at);
    }
  }
}

void ArrayWrites::commit(const ChangeGate& passed, CatalogEdit edit,
                         std::span<const StoredArray> arrays) {
  if (arrays.empty()) return passed.writer.commit(std::move(edit));
  const TraceRange trace("commit writes in place");
  std::vector<ArrayUses::Token> changes;
  LogIndex staying;
  for (const StoredArray& array : arrays) {
    array.require_changeable(Verify::yes);
    changes.push_back(array.store()->uses().begin_change(array.name(), array.record().id));
    append_sums(array, staying.insert(index_.extract(array.record().id)).position->second);
  }
  commit_through_log(passed.writer, std::move(edit), log_, staying);
}

}  // namespace pmgpu::detail
