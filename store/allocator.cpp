#include "store/allocator.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format.hpp"

namespace pmgpu::detail {

Allocator::Allocator(Medium& medium, std::uint64_t size)
    : medium_(medium), free_(std::make_shared<FreeSpace>(kHeaderBytes)), size_(size) {}

Lease Allocator::claim(Extent extent) {
  const bool inside = extent.offset <= size_ && extent.bytes <= size_ - extent.offset;
  return inside && extent.offset % kBlockBytes == 0 ? free_->claim(extent) : nullptr;
}

Allocation Allocator::allocate(std::uint64_t bytes) {
  Lease lease = free_->take(round_up(bytes, kBlockBytes), [&](Extent candidate) {
    return medium_.locks().held_by_others(candidate);
  });
  if (!lease || (lease->end() > size_ && !medium_.resizable())) {
    fail(Errc::no_space,
         "no space left in {}: it has no free run of {}; remove objects, and close the readers "
         "that still hold removed ones",
         quote(medium_.name()), format_size(bytes));
  }
  if (lease->end() > size_) {
    const std::uint64_t size = round_up(lease->end(), medium_.size_unit());
    if (const std::uint64_t old_size = medium_.size(); old_size < size) {
      medium_.resize(size);
      zero_from_ = std::min(zero_from_, old_size);
    }
    size_ = size;
  }
  medium_.reserve(*lease);
  const std::uint64_t zero_from = zero_from_;
  zero_from_ = std::max(zero_from_, lease->end());
  return {std::move(lease), zero_from};
}

std::uint64_t Allocator::size_needed(std::uint64_t at_least) const {
  const std::uint64_t end = free_->end_of_use();
  return end <= at_least ? at_least : round_up(end, medium_.size_unit());
}

void Allocator::trim(std::uint64_t committed_size) {
  const std::uint64_t needed = size_needed(committed_size);
  const std::uint64_t size = medium_.size();
  if (!medium_.resizable() || size <= needed) return;
  if (medium_.locks().held_by_others({needed, size - needed})) return;
  size_ = needed;
  medium_.resize(needed);
}

}  // namespace pmgpu::detail
