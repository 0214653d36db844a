#include "store/space/shared_blocks.hpp"

namespace pmgpu::detail {
namespace {

const ArrayRecord* small_array_of(const ObjectRecord* object) {
  const ArrayRecord* const array = object != nullptr ? object->plain_array() : nullptr;
  return array != nullptr && array->is_small() ? array : nullptr;
}

}  // namespace

void SharedBlocks::classify(std::uint64_t offset, const Block& block) {
  if (block.bytes > 0 && block.bytes <= kBlockBytes / 2) {
    sparse_.insert(offset);
  } else {
    sparse_.erase(offset);
  }
  if (block.bytes == 0) blocks_.erase(offset);
}

void SharedBlocks::add(const ObjectRecord* object) {
  const ArrayRecord* const array = small_array_of(object);
  if (array == nullptr) return;
  Block& block = blocks_[array->place().offset];
  block.bytes += array->slot_bytes();
  block.ids.push_back(array->id);
  classify(array->place().offset, block);
}

void SharedBlocks::remove(const ObjectRecord* object) {
  const ArrayRecord* const array = small_array_of(object);
  if (array == nullptr) return;
  Block& block = blocks_.at(array->place().offset);
  block.bytes -= array->slot_bytes();
  std::erase(block.ids, array->id);
  classify(array->place().offset, block);
}

}  // namespace pmgpu::detail
