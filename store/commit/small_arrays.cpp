#include "store/commit/small_arrays.hpp"

#include <algorithm>

#include "base/checksum/checksum.hpp"
#include "store/upkeep/array_copy.hpp"

namespace pmgpu::detail {

void SmallArrayWriter::add(ArrayRecord& array, std::span<const std::byte> bytes) {
  if (filled_ + bytes.size() > kBlockBytes) finish();
  if (!block_) {
    block_ = Writer(store_)
                 .take((store_.gives_parity() ? 2 : 1) * kBlockBytes, preferred_, barred_)
                 .reservation;
  }
  std::ranges::copy(bytes, &page_[filled_]);
  array.data_offset = block_->offset + filled_;
  array.table_offsets = {};
  array.has_parity = store_.gives_parity();
  array.reservations = {block_};
  filled_ += array.slot_bytes();
}

bool SmallArrayWriter::finish() {
  if (!block_) return false;
  for (std::uint64_t at = block_->offset; at < block_->end(); at += kBlockBytes)
    store_.medium_at(at).write(at, page_);
  block_.reset();
  filled_ = 0;
  page_ = {};
  return true;
}

// Each array keeps its sum, so damage that its twin cannot mend stays damage.
void gather_small_arrays(const Writer& writer, std::span<const std::uint64_t> blocks,
                         CatalogEdit& edit) {
  Store& store = *writer.store();
  const auto catalog = store.catalog();
  SmallArrayWriter gathered(store, {},
                            DeviceMask::all() - DeviceMask::of(device_of(blocks.front())));
  std::map<ArrayKey, ArrayRecord> moves;
  try {
    for (const std::uint64_t block : blocks) {
      Page page;
      if (!try_read(store.medium_at(block), block, page)) continue;
      for (const std::uint64_t id : writer.shared_blocks().ids_in(block)) {
        const auto [name, array] = catalog->find(id);
        if (edit.objects.contains(*name) || edit.arrays.contains({*name})) continue;
        const auto bytes = std::span(page).subspan(array->data_offset - block, array->bytes);
        if (array->has_parity && crc32c(bytes) != array->last_sum)
          read_small_for_copy({writer.store(), *name, *array}, bytes);
        gathered.add(moves[{*name}] = *array, bytes);
      }
    }
    gathered.finish();
    edit.arrays.merge(moves);
  } catch (const Error& error) {
    if (error.code() != Errc::no_space || store.has_failed()) throw;
  }
}

void gather_some_small_arrays(const Writer& writer, CatalogEdit& edit) {
  constexpr std::size_t kBlocksAtOnce = 8;
  const std::set<std::uint64_t>& sparse = writer.shared_blocks().sparse();
  if (sparse.size() < kBlocksAtOnce) return;
  for (const unsigned device : writer.store()->devices().durable()) {
    std::vector<std::uint64_t> blocks;
    for (auto next = std::reverse_iterator(sparse.lower_bound(start_of_device(device + 1)));
         next != sparse.rend() && device_of(*next) == device && blocks.size() < kBlocksAtOnce;
         ++next) {
      blocks.push_back(*next);
    }
    if (blocks.size() == kBlocksAtOnce) gather_small_arrays(writer, blocks, edit);
  }
}

}  // namespace pmgpu::detail
