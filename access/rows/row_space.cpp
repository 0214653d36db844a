#include "access/rows/row_space.hpp"

#include <bit>

namespace pmgpu::detail {

std::unique_ptr<RowSpace::Parts> RowSpace::plan(std::uint64_t capacity) const {
  auto parts = std::make_unique<Parts>();
  parts->capacity = capacity;
  parts->scratch_bytes = kernels_.scratch_bytes(capacity);
  Arena& memory = parts->memory;
  memory.plan(parts->tally, 1);
  memory.plan(parts->rows, capacity);
  memory.plan(parts->places, capacity);
  memory.plan(parts->origins, capacity);
  memory.plan(parts->listed_blocks, source_.most_listed(capacity));
  memory.plan(parts->scratch, parts->scratch_bytes);
  return parts;
}

std::uint64_t RowSpace::reserve(std::uint64_t wanted, std::uint64_t least,
                                std::string_view purpose) {
  wanted = std::min(wanted, kMostEntries);
  if (parts_ && parts_->capacity >= wanted) return wanted;
  const std::uint64_t room = processor_.own_budget().left() + (parts_ ? parts_->memory.bytes() : 0);
  // Freeing waits for the whole GPU, so calls that grow a little at a time must not each do it.
  auto next = plan(std::min(std::bit_ceil(wanted), kMostEntries));
  if (next->memory.bytes() > room / 2) next = plan(wanted);
  while (next->memory.bytes() > room && next->capacity > least) {
    next = plan(std::max(least, next->capacity / 4 * 3));
  }
  if (!parts_ || parts_->capacity < next->capacity) {
    parts_.reset();
    next->memory.allocate(processor_, purpose);
    parts_ = std::move(next);
  }
  return std::min(wanted, parts_->capacity);
}

void RowSpace::prepare(RowWork& work) const {
  work.tally = parts_->tally;
  work.rows = parts_->rows;
  work.places = parts_->places;
  work.origins = parts_->origins;
  work.listed_blocks = parts_->listed_blocks;
}

}  // namespace pmgpu::detail
