#include "store/keyed/granted_puts.hpp"

namespace pmgpu::detail {

std::uint64_t GrantedPuts::grant(std::uint64_t cells, std::uint64_t cell_bytes) {
  require_free_for_log(*open_->store, open_->key.name);
  const Writer writer(*open_->store);
  release();
  const Cleaner::Grant granted =
      Cleaner(writer, open_->key.name, open_->reader).grant(cells, cell_bytes);
  const KeyedReader::Look now = open_->reader.look();
  // What is stored must not outgrow the index that reads it.
  now.index.table().require_room_for(now.index.table().size() + granted.records);
  grant_ = open_->store->room_grants().add(open_->key.id, granted.bytes);
  longest_slab_ = granted.longest_slab;
  return granted.records;
}

}  // namespace pmgpu::detail
