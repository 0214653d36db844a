#include "store/in_place/old_blocks.hpp"

#include "base/error.hpp"
#include "store/parity/healing.hpp"
#include "store/parity/rebuilding.hpp"

namespace pmgpu::detail {

// They are scattered, so judge() would read a table page for each.
bool are_sound(const StoredArray& array, const std::vector<Extent>& runs,
               const std::function<const std::byte*(std::uint64_t offset)>& block_at) {
  const ArrayRecord& record = array.record();
  TablePage page;
  std::optional<std::uint64_t> page_index;
  for (const Extent run : runs) {
    for (std::uint64_t offset = run.offset; offset < run.end(); offset += kBlockBytes) {
      const Extent block = array.blocks_around({offset, 1});
      if (record.in_place.unsealed.contains(block)) continue;
      const std::uint64_t index = offset / kBlockBytes / kSumsPerPage;
      if (std::exchange(page_index, index) != index && !array.table().read_page(index, page))
        return false;
      if (crc32c({block_at(offset), block.bytes}) != page.sums[offset / kBlockBytes % kSumsPerPage])
        return false;
    }
  }
  return true;
}

std::vector<std::uint64_t> read_old_blocks(const StoredArray& array,
                                           const std::vector<Extent>& runs,
                                           const BlockImage& image) {
  if (runs.empty()) return {};
  try {
    array.medium().read_bulk(image.pieces(runs));
    if (are_sound(array, runs, [&](std::uint64_t offset) { return image.at({offset, 1}).data(); }))
      return {};
  } catch (const Error& error) {
    if (!is_damage(error.code())) throw;
  }
  array.store()->trust().revoke_all();
  heal(array, runs);
  std::vector<std::uint64_t> lost;
  for (const Extent run : runs) {
    const auto damaged =
        read_past_damage(array, run.offset, image.at(array.blocks_around(run)), Verify::yes);
    lost.insert(lost.end(), damaged.begin(), damaged.end());
  }
  return lost;
}

}  // namespace pmgpu::detail
