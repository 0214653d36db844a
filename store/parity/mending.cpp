#include "store/parity/mending.hpp"

#include <algorithm>

#include "store/parity/healing.hpp"
#include "store/parity/rebuilding.hpp"

namespace pmgpu::detail {
namespace {

Page rebuild_for_read(const StoredArray& array, const StoredArray& copy, std::uint64_t offset) {
  array.store()->trust().revoke_all();
  std::optional<Page> page = rebuild_block(array, offset);
  if (!page) {
    require_sound_block(copy, offset);
    // A writer has healed it meanwhile, or the fault comes and goes.
    page = rebuild_block(array, offset);
  }
  if (!page) array.require(ReadStatus::bad_block(offset));
  array.store()->repairs().note_rebuilt(array.name(), copy.record(), offset);
  return page.value_or(Page());
}

}  // namespace

void read_mending(const StoredArray& array, unsigned device, std::uint64_t offset,
                  std::span<std::byte> out, Verify verify) {
  const StoredArray copy = array.only_on(device);
  for (const std::uint64_t block : read_past_damage(copy, offset, out, verify)) {
    const auto rest = out.subspan(block - offset);
    std::copy_n(rebuild_for_read(array, copy, block).begin(), std::min(kBlockBytes, rest.size()),
                rest.begin());
  }
  heal_what_reads_found(*array.store());
}

std::shared_ptr<Mapping> map_mending(const StoredArray& array, Extent blocks, Verify verify,
                                     OnStore on_store) {
  const ArrayRecord& record = array.record();
  std::vector<Extent> parts;
  for (const std::uint64_t block : find_damage(array.only_on(record.device()), blocks, verify))
    add_run(parts, record.on_medium({block, kBlockBytes}));
  const auto fill = [&](Extent part, std::span<std::byte> memory) {
    array.read(part.offset - record.data_offset, memory, verify);
  };
  return array.medium().map_around(record.on_medium(blocks), parts, on_store, fill);
}

}  // namespace pmgpu::detail
