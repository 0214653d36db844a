#include "store/space/allocator.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "store/format/format.hpp"

namespace pmgpu::detail {

namespace {

constexpr std::uint64_t kUsableBytes = kLargestSize - kHeaderBytes;

}  // namespace

std::optional<Extent> held_by_readers(const RetiredSpace& retired, const RangeLocks& locks,
                                      Extent extent) {
  if (const auto array = retired.first_in(extent)) return array;
  const auto view = locks.held_by_others(space_lock(extent));
  return view ? std::optional(space_locked_by(*view)) : std::nullopt;
}

Allocator::Allocator(Medium& medium, unsigned device, std::uint64_t size, std::uint64_t max_size,
                     const RangeLocks& locks, const RetiredSpace& retired)
    : medium_(medium),
      start_(start_of_device(device)),
      locks_(locks),
      retired_(retired),
      free_(std::make_shared<FreeSpace>(Extent{start_ + kHeaderBytes, kUsableBytes})),
      size_(size),
      max_size_(max_size) {}

Reservation Allocator::claim(Extent extent) {
  const auto [offset, bytes] = extent_in_device(extent);
  const bool inside = offset <= size_ && bytes <= size_ - offset;
  return inside && offset % kBlockBytes == 0 ? free_->claim(extent) : nullptr;
}

FreeSpace::Obstacle Allocator::obstacles() const {
  return [this, bad = medium_.bad_blocks()](Extent candidate) {
    const auto avoided = std::ranges::upper_bound(avoided_, candidate.offset, {}, &Extent::end);
    if (avoided != avoided_.end() && avoided->offset < candidate.end())
      return std::optional(*avoided);
    const auto lost = bad.first_in(candidate);
    const auto obstacle = lost ? lost : held_by_readers(retired_, locks_, candidate);
    // Another program's lock may be endless.
    return obstacle ? std::optional(obstacle->overlap({start_, kLargestSize})) : std::nullopt;
  };
}

Allocation Allocator::allocate(std::uint64_t bytes, std::uint64_t lowest) {
  Reservation reservation;
  // The blocks that a file gets by growing may be bad too.
  while (!reservation || (medium_.resizable() && medium_.bad_blocks().first_in(*reservation))) {
    reservation.reset();
    reservation = free_->take(round_up(bytes, kBlockBytes),
                              {std::max(lowest, start_), kLargestSize}, obstacles());
    const std::uint64_t end = reservation ? reservation->end() - start_ : 0;
    if (!reservation || (end > size_ && !medium_.resizable())) {
      fail(Errc::no_space,
           "no space left in {}: it has no free run of {}; remove objects or snapshots, close the "
           "readers that still hold removed ones, and run `pmgpu compact`",
           quote(medium_.name()), format_size(bytes));
    }
    if (max_size_ != 0 && end > std::max(max_size_, size_)) {
      fail(Errc::no_space,
           "no space left in {}: it has no free run of {} within its maximum size of {}; remove "
           "objects or snapshots and run `pmgpu compact`, or raise that with `pmgpu resize`",
           quote(medium_.name()), format_size(bytes), format_size(max_size_));
    }
    if (end > size_) grow(round_up(end, medium_.size_unit()));
    medium_.reserve(*reservation);
  }
  const std::uint64_t zero_from = zero_from_;
  zero_from_ = std::max(zero_from_, reservation->end());
  return {std::move(reservation), zero_from};
}

Reservation Allocator::allocate_below(std::uint64_t bytes, std::uint64_t limit) {
  Reservation reservation =
      free_->take(round_up(bytes, kBlockBytes), {start_, limit - start_}, obstacles());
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
    zero_from_ = std::min(zero_from_, start_ + old_size);
  }
  size_ = std::max(size_, size);
}

std::uint64_t Allocator::size_needed(std::uint64_t at_least) const {
  const std::uint64_t end = free_->end_of_use() - start_;
  return end <= at_least ? at_least : round_up(end, medium_.size_unit());
}

std::uint64_t Allocator::bytes_in_use() const { return kUsableBytes - free_->free_bytes(); }

void Allocator::trim(std::uint64_t committed_size) {
  const std::uint64_t needed = size_needed(committed_size);
  const std::uint64_t size = medium_.size();
  if (!medium_.resizable()) size_ = needed;
  if (!medium_.resizable() || size <= needed) return;
  if (held_by_readers(retired_, locks_, {start_ + needed, size - needed})) return;
  size_ = needed;
  medium_.resize(needed);
}

}  // namespace pmgpu::detail
