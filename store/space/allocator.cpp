#include "store/space/allocator.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/format.hpp"

namespace pmgpu::detail {

Allocator::Allocator(Medium& medium, std::uint64_t size, std::uint64_t max_size)
    : medium_(medium),
      free_(std::make_shared<FreeSpace>(kHeaderBytes)),
      retired_(medium.locks()),
      size_(size),
      max_size_(max_size) {}

std::optional<Extent> Allocator::held_by_readers(Extent extent) const {
  const auto retired = retired_.first_in(extent);
  return retired ? retired : medium_.locks().held_by_others(extent);
}

Reservation Allocator::claim(Extent extent) {
  const bool inside = extent.offset <= size_ && extent.bytes <= size_ - extent.offset;
  return inside && extent.offset % kBlockBytes == 0 ? free_->claim(extent) : nullptr;
}

FreeSpace::Obstacle Allocator::obstacles() const {
  return [this, bad = medium_.bad_blocks()](Extent candidate) {
    const auto lost = bad.first_in(candidate);
    return lost ? lost : held_by_readers(candidate);
  };
}

Allocation Allocator::allocate(std::uint64_t bytes, std::uint64_t lowest) {
  Reservation reservation;
  // The blocks that a file gets by growing may be bad too.
  while (!reservation || (medium_.resizable() && medium_.bad_blocks().first_in(*reservation))) {
    reservation.reset();
    reservation =
        free_->take(round_up(bytes, kBlockBytes), {lowest, 2 * kLargestSize}, obstacles());
    if (!reservation || reservation->offset >= kLargestSize ||
        (reservation->end() > size_ && !medium_.resizable())) {
      fail(Errc::no_space,
           "no space left in {}: it has no free run of {}; remove objects or snapshots, close the "
           "readers that "
           "still hold removed ones, and run `pmgpu compact`",
           quote(medium_.name()), format_size(bytes));
    }
    if (max_size_ != 0 && reservation->end() > std::max(max_size_, size_)) {
      fail(Errc::no_space,
           "no space left in {}: it has no free run of {} within its maximum size of {}; remove "
           "objects or snapshots and run `pmgpu compact`, or raise that with `pmgpu resize`",
           quote(medium_.name()), format_size(bytes), format_size(max_size_));
    }
    if (reservation->end() > size_) grow(round_up(reservation->end(), medium_.size_unit()));
    medium_.reserve(*reservation);
  }
  const std::uint64_t zero_from = zero_from_;
  zero_from_ = std::max(zero_from_, reservation->end());
  return {std::move(reservation), zero_from};
}

Reservation Allocator::allocate_below(std::uint64_t bytes, std::uint64_t limit) {
  Reservation reservation = free_->take(round_up(bytes, kBlockBytes), {0, limit}, obstacles());
  if (reservation) {
    medium_.reserve(*reservation);
    zero_from_ = std::max(zero_from_, reservation->end());
  }
  return reservation;
}

Reservation Allocator::allocate_before(std::uint64_t offset) {
  const FreeSpace::Obstacle obstacle = obstacles();
  for (Extent run = free_->run_before(offset); run.bytes > 0;) {
    const auto in_the_way = obstacle(run);
    if (!in_the_way) return free_->claim(run);
    run = run.overlap({round_up(in_the_way->end(), kBlockBytes), kLargestSize});
  }
  return nullptr;
}

void Allocator::grow(std::uint64_t size) {
  if (const std::uint64_t old_size = medium_.size(); old_size < size) {
    medium_.resize(size);
    zero_from_ = std::min(zero_from_, old_size);
  }
  size_ = std::max(size_, size);
}

std::uint64_t Allocator::size_needed(std::uint64_t at_least) const {
  const std::uint64_t end = free_->end_of_use();
  return end <= at_least ? at_least : round_up(end, medium_.size_unit());
}

void Allocator::trim(std::uint64_t committed_size) {
  const std::uint64_t needed = size_needed(committed_size);
  const std::uint64_t size = medium_.size();
  if (!medium_.resizable()) size_ = needed;
  if (!medium_.resizable() || size <= needed) return;
  if (held_by_readers({needed, size - needed})) return;
  size_ = needed;
  medium_.resize(needed);
}

}  // namespace pmgpu::detail
