#include "store/keyed/granted_puts.hpp"

#include <algorithm>

namespace pmgpu::detail {

GrantedPuts::GrantedPuts(std::shared_ptr<OpenKeyedStore> open)
    : open_(std::move(open)),
      writer_(open_->store, open_->key, [this](const Writer& writer, auto records) {
        if (is_alone_ || open_->reader.settings().capacity == 0) return longest_slab_.load();
        Cleaner cleaner(writer, open_->key.name, open_->reader);
        const auto is_erasure = [&](const NewRecord& record) {
          return RecordHead::decode(open_->key.name, record.head).operation == Operation::erase;
        };
        return std::ranges::all_of(records, is_erasure) ? cleaner.make_room_to_erase()
                                                        : cleaner.make_room(records);
      }) {}

std::uint64_t GrantedPuts::grant(std::uint64_t cells, std::uint64_t cell_bytes) {
  require_free_for_log(*open_->store, open_->key.name);
  const Writer writer(*open_->store);
  const Cleaner::Grant granted =
      Cleaner(writer, open_->key.name, open_->reader).grant(cells, cell_bytes);
  const KeyedReader::Look now = open_->reader.look();
  // What is stored must not outgrow the index that reads it.
  now.index.table().require_room_for(now.index.table().size() + granted.records);
  longest_slab_ = granted.longest_slab;
  next_ = now.version.end();
  is_alone_ = true;
  return granted.records;
}

void GrantedPuts::append(std::span<const NewRecord> records) {
  const std::uint64_t first = writer_.append(records);
  if (next_.exchange(first + records.size()) != first) is_alone_ = false;
}

}  // namespace pmgpu::detail
