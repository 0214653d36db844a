#include "store/in_place/log_region.hpp"

#include <algorithm>
#include <cstring>

#include "base/checksum/checksum.hpp"
#include "store/in_place/array_edit.hpp"

namespace pmgpu::detail {
namespace {

/// Room for the blocks from a region's first changed byte to its last. Extents count from the
/// array's start.
class RegionImage {
 public:
  RegionImage(const ArrayRecord& array, std::vector<Extent> runs)
      : array_(array),
        runs_(std::move(runs)),
        hull_(hull_of(runs_.front(), runs_.back()).widened(kBlockBytes)),
        memory_(Mapping::scratch(hull_.bytes)) {
    for (const Extent run : runs_) {
      add_run(touched_, run.widened(kBlockBytes));
      if (run.offset % kBlockBytes != 0) add_run(partial_, block_at(run.offset));
      if (run.end() % kBlockBytes != 0 && run.end() != array.bytes)
        add_run(partial_, block_at(run.end()));
    }
    // What follows the array in its last block may be written too, and scratch memory is not blank.
    for (const Extent padding : hull_.without({0, array.bytes})) {
      if (padding.bytes > 0) std::ranges::fill(at(padding), std::byte{});
    }
  }

  [[nodiscard]] const std::vector<Extent>& runs() const { return runs_; }
  [[nodiscard]] Extent hull() const { return hull_; }
  [[nodiscard]] const std::vector<Extent>& touched_blocks() const { return touched_; }
  /// Those of them of which some bytes stay.
  [[nodiscard]] const std::vector<Extent>& partial_blocks() const { return partial_; }

  [[nodiscard]] std::span<std::byte> at(Extent part) const {
    return memory_->bytes().subspan(part.offset - hull_.offset, part.bytes);
  }
  [[nodiscard]] std::vector<IoPiece> pieces(const std::vector<Extent>& blocks) const {
    std::vector<IoPiece> all;
    all.reserve(blocks.size());
    for (const Extent run : blocks) all.push_back({array_.on_medium(run).offset, at(run)});
    return all;
  }

 private:
  static Extent block_at(std::uint64_t offset) {
    return {round_down(offset, kBlockBytes), kBlockBytes};
  }

  const ArrayRecord& array_;
  const std::vector<Extent> runs_;
  const Extent hull_;
  const std::shared_ptr<Mapping> memory_;
  std::vector<Extent> touched_;
  std::vector<Extent> partial_;
};

void store_through_edit(ArrayEdit& edit, const ArrayRecord& array, const RegionImage& image) {
  for (const Extent run : image.runs()) {
    const Extent inside = run.overlap(edit.blocks());
    if (inside.bytes > 0) edit.write(inside.offset, image.at(inside));
    for (const Extent outside : run.without(edit.blocks())) {
      if (outside.bytes > 0)
        edit.store().medium().write(array.on_medium(outside).offset, image.at(outside));
    }
  }
  edit.write_back(image.hull().overlap(edit.blocks()));
}

void store_to_memory(Medium& medium, const ArrayRecord& array, const RegionImage& image) {
  const Extent place = array.on_medium(image.hull());
  const auto view = medium.view(place);
  std::vector<Extent> parts = image.runs();
  for (Extent& part : parts) {
    const auto values = image.at(part);
    part.offset -= image.hull().offset;
    std::memcpy(&view->bytes()[part.offset], values.data(), values.size());
  }
  medium.flush_mapped(*view, place.offset, parts);
}

}  // namespace

std::optional<TablePage> sum_region(const StoredArray& array, const ArrayLog& log,
                                    std::uint64_t region, const ReadLog& read) {
  const ArrayRecord& record = array.record();
  const RegionImage image(record, log.runs_in(region, read));
  const auto for_each_sealed = [&](const std::vector<Extent>& blocks, const auto& visit) {
    for (const Extent run : blocks) {
      for (std::uint64_t offset = run.offset; offset < run.end(); offset += kBlockBytes) {
        const Extent block = array.blocks_around({offset, kBlockBytes});
        if (!record.in_place.unsealed.contains(block)) visit(offset, crc32c(image.at(block)));
      }
    }
  };
  naming_place(array.name(), record, image.hull().offset, [&] {
    require_no_bad_block(array.medium(), array.medium().bad_blocks(),
                         record.on_medium(image.hull()));
    array.medium().read_bulk(image.pieces(image.partial_blocks()));
  });

  const ChecksumTable table(array.medium(), array.store()->uuid(), record);
  std::optional<TablePage> page;
  const auto sum_at = [&](std::uint64_t offset) -> std::uint32_t& {
    if (!page && !table.read_page(region, page.emplace())) array.fail_table(offset);
    return page->sums[offset / kBlockBytes % kSumsPerPage];
  };
  for_each_sealed(image.partial_blocks(), [&](std::uint64_t offset, std::uint32_t sum) {
    if (sum_at(offset) != sum) array.fail_checksum(offset);
  });
  log.patch(image.hull().offset, image.at(image.hull()), read);
  for_each_sealed(image.touched_blocks(),
                  [&](std::uint64_t offset, std::uint32_t sum) { sum_at(offset) = sum; });
  if (page) page->checksum = table.checksum_of(*page, region);
  return page;
}

void apply_region(Store& store, const ArrayRecord& array, const ArrayLog& log, std::uint64_t region,
                  const ReadLog& read) {
  Medium& medium = store.medium();
  if (std::vector<Extent> runs = log.runs_in(region, read); !runs.empty()) {
    const RegionImage image(array, std::move(runs));
    const auto edit = store.uses().edit_of(array.id);
    // A few rows go through the page cache, which then still has them for the next read.
    const bool is_few = image.runs().size() == 1 && image.hull().bytes <= 64_KiB;
    const bool by_blocks = !edit && medium.is_on_disk() && !is_few;
    if (by_blocks) medium.read_bulk(image.pieces(image.partial_blocks()));
    log.patch(image.hull().offset, image.at(image.hull()), read);
    if (edit) {
      store_through_edit(*edit, array, image);
    } else if (by_blocks) {
      medium.write_bulk(image.pieces(image.touched_blocks()));
    } else if (is_few) {
      medium.write(array.on_medium(image.runs()[0]).offset, image.at(image.runs()[0]));
    } else {
      store_to_memory(medium, array, image);
    }
  }
  if (TablePage page; log.read_page(region, page, read))
    ChecksumTable(medium, store.uuid(), array).write_page(region, page);
}

}  // namespace pmgpu::detail
