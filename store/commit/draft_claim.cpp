#include <algorithm>

#include "store/commit/draft_array.hpp"

namespace pmgpu::detail {

DraftArray::Claim::Claim(std::shared_ptr<DraftArray> array, Extent part)
    : array_(std::move(array)), part_(part) {
  const std::scoped_lock guard(array_->mutex_);
  array_->require_open();
  array_->require_no_map();
  array_->require_unclaimed(part);
  array_->claims_.push_back(part);
}

DraftArray::Claim::~Claim() {
  if (!array_) return;
  const std::scoped_lock guard(array_->mutex_);
  if (begun_) array_->spoiled_by_ = "a transfer into it did not finish";
  release();
}

// Sealing writes the whole checksum table, and refuses while a claim that is not empty lasts.
std::optional<std::uint64_t> DraftArray::Claim::scratch_block() const {
  if (part_.bytes == 0 || !array_->in_memory_.empty()) return std::nullopt;
  return array_->record_.table_offsets[0];
}

void DraftArray::Claim::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
  std::unique_lock lock(array_->mutex_);
  array_->require_open();
  if (!array_->in_memory_.empty()) return array_->write_locked(offset, bytes);
  const auto [head, body, tail] = Extent{offset, bytes.size()}.split_at_blocks();
  array_->patch_block(head.offset, bytes.first(head.bytes));
  array_->patch_block(tail.offset, bytes.last(tail.bytes));
  array_->note_rewrite(body);
  // Whole blocks are this claim's alone, so threads write theirs side by side.
  lock.unlock();
  try {
    array_->store_pieces(body.offset, bytes.subspan(head.bytes, body.bytes), body);
  } catch (...) {
    lock.lock();
    array_->spoiled_by_ = "a write to it failed";
    throw;
  }
}

ParityBuilder& DraftArray::Claim::record(std::uint64_t offset,
                                         std::span<const std::uint32_t> sums) const {
  const std::scoped_lock guard(array_->mutex_);
  array_->require_open();
  array_->note_rewrite({offset, sums.size() * kBlockBytes});
  std::copy(sums.begin(), sums.end(), &array_->sums_[offset / kBlockBytes]);
  std::fill_n(&array_->written_[offset / kBlockBytes], sums.size(), 1);
  return *array_->parity_;
}

void DraftArray::Claim::close() {
  {
    const std::scoped_lock guard(array_->mutex_);
    array_->require_open();
    release();
  }
  array_.reset();
}

void DraftArray::Claim::release() {
  std::vector<Extent>& claims = array_->claims_;
  claims.erase(std::find(claims.begin(), claims.end(), part_));
  array_->free_if_unused();
}

}  // namespace pmgpu::detail
