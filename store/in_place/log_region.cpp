#include "store/in_place/log_region.hpp"

#include <algorithm>
#include <cstring>

#include "store/in_place/array_edit.hpp"
#include "store/in_place/block_image.hpp"
#include "store/in_place/old_blocks.hpp"
#include "store/in_place/redo_log.hpp"
#include "store/parity/rebuilding.hpp"

namespace pmgpu::detail {
namespace {

/// What a log changes in one region, and room for the blocks from its first byte to its last.
struct RegionChanges {
  RegionChanges(const ArrayRecord& array, std::vector<Extent> changed)
      : runs(std::move(changed)),
        hull(hull_of(runs.front(), runs.back()).widened(kBlockBytes)),
        image(array, {hull}) {
    for (const Extent run : runs) {
      add_run(touched, run.widened(kBlockBytes));
      if (run.offset % kBlockBytes != 0)
        add_run(partial, Extent{run.offset, 1}.widened(kBlockBytes));
      if (run.end() % kBlockBytes != 0 && run.end() != array.bytes)
        add_run(partial, Extent{run.end(), 1}.widened(kBlockBytes));
    }
    for (const Extent run : touched) {
      for (const Extent part : run.without(array.in_place.unsealed)) {
        if (part.bytes > 0) sealed.push_back(part);
      }
    }
  }

  std::vector<Extent> runs;
  Extent hull;
  BlockImage image;
  std::vector<Extent> touched;  ///< whole blocks
  std::vector<Extent> partial;  ///< those of them of which some bytes stay
  std::vector<Extent> sealed;   ///< and those of them that are
};

/// Reads those that the change needs, and takes the sealed ones out of the parity.
void read_old(const StoredArray& before, const RegionChanges& changes, ParityLog* parity) {
  std::vector<Extent> wanted = changes.partial;
  if (parity != nullptr) wanted.insert(wanted.end(), changes.sealed.begin(), changes.sealed.end());
  for (const std::uint64_t lost :
       read_old_blocks(before, joined_runs(std::move(wanted)), changes.image)) {
    const auto has_it = [&](Extent run) { return run.contains({lost, 1}); };
    if (parity == nullptr || std::ranges::any_of(changes.partial, has_it)) {
      require_sound_block(before, lost);
      before.require(ReadStatus::bad_block(lost));
    } else {
      parity->compute_anew(lost);
    }
  }
  if (parity == nullptr) return;
  for (const Extent run : changes.sealed)
    parity->add(run.offset, changes.image.at(before.blocks_around(run)));
}

void store_through_edit(ArrayEdit& edit, const ArrayRecord& array, const RegionChanges& changes) {
  for (const Extent run : changes.runs) {
    const Extent inside = run.overlap(edit.blocks());
    if (inside.bytes > 0) edit.write(inside.offset, changes.image.at(inside));
    for (const Extent outside : run.without(edit.blocks())) {
      if (outside.bytes > 0) {
        edit.store().medium_of(array).write(array.on_medium(outside).offset,
                                            changes.image.at(outside));
      }
    }
  }
  edit.write_back(changes.hull.overlap(edit.blocks()));
}

void store_to_memory(Medium& medium, const ArrayRecord& array, const RegionChanges& changes) {
  const Extent place = array.on_medium(changes.hull);
  const auto view = medium.view(place);
  std::vector<Extent> parts = changes.runs;
  for (Extent& part : parts) {
    const auto values = changes.image.at(part);
    part.offset -= changes.hull.offset;
    std::memcpy(&view->bytes()[part.offset], values.data(), values.size());
  }
  medium.flush_mapped(*view, place.offset, parts);
}

}  // namespace

std::optional<TablePage> sum_region(const StoredArray& before, const StoredArray& array,
                                    const ArrayLog& log, std::uint64_t region, const ReadLog& read,
                                    ParityLog* parity) {
  const ArrayRecord& record = array.record();
  const RegionChanges changes(record, log.runs_in(region, read));
  require_no_bad_block(array, changes.hull);
  read_old(before, changes, parity);

  const ChecksumTable table = array.table();
  const bool replaces_all =
      changes.partial.empty() && changes.touched.front() == table.blocks_of(region);
  std::optional<TablePage> page;
  const auto sum_at = [&](std::uint64_t offset) -> std::uint32_t& {
    if (!page && replaces_all) page.emplace();
    if (!page && !table.read_page(region, page.emplace()))
      array.require(ReadStatus::bad_table(offset));
    return page->sums[offset / kBlockBytes % kSumsPerPage];
  };
  log.patch(changes.hull.offset, changes.image.at(changes.hull), read);
  changes.image.sum_sealed(changes.touched,
                           [&](std::uint64_t offset, std::uint32_t sum) { sum_at(offset) = sum; });
  if (parity != nullptr) {
    for (const Extent run : changes.sealed) parity->add(run.offset, changes.image.at(run));
  }
  if (page) page->checksum = table.checksum_of(*page, region);
  return page;
}

void apply_region(Store& store, const ArrayRecord& array, const ArrayLog& log, std::uint64_t region,
                  const ReadLog& read) {
  Medium& medium = store.medium_of(array);
  if (std::vector<Extent> runs = log.runs_in(region, read); !runs.empty()) {
    const RegionChanges changes(array, std::move(runs));
    const auto edit = store.uses().edit_of(array.id);
    // A few rows go through the page cache, which then still has them for the next read.
    const bool is_few = changes.runs.size() == 1 && changes.hull.bytes <= 64_KiB;
    const bool by_blocks = !edit && medium.is_on_disk() && !is_few;
    if (by_blocks) medium.read_bulk(changes.image.pieces(changes.partial));
    log.patch(changes.hull.offset, changes.image.at(changes.hull), read);
    if (edit) {
      store_through_edit(*edit, array, changes);
    } else if (by_blocks) {
      medium.write_bulk(changes.image.pieces(changes.touched));
    } else if (is_few) {
      medium.write(array.on_medium(changes.runs[0]).offset, changes.image.at(changes.runs[0]));
    } else {
      store_to_memory(medium, array, changes);
    }
  }
  if (TablePage page; log.read_page(region, page, read))
    ChecksumTable(medium, store.uuid(), array).write_pages(region, {&page, 1});
}

}  // namespace pmgpu::detail
