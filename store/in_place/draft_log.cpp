#include "store/in_place/draft_log.hpp"

#include <algorithm>

namespace pmgpu::detail {
namespace {

constexpr std::uint64_t kTailBytes = 64_KiB;

}  // namespace

std::uint64_t DraftLog::bytes_of(const Patches& patches) {
  return sizeof(SectionHeader) + patches.indices.size_bytes() +
         round_up(patches.indices.size() * patches.unit, sizeof(std::uint64_t));
}

void DraftLog::reserve(std::uint64_t more) {
  if (size() + more > kTailBytes) grow(size() + more, 2 * stored_bytes_);
}

void DraftLog::grow(std::uint64_t least, std::uint64_t ample) {
  if (stored_ && stored_->record().bytes >= least) return;
  const auto of_size = [&](std::uint64_t bytes) {
    return std::make_unique<DraftArray>(
        store_, std::string(kLogName),
        ArrayRecord{.dtype = Dtype::uint8, .shape = {bytes}, .bytes = bytes},
        DraftArray::IfSmall::takes_blocks, preferred_);
  };
  std::unique_ptr<DraftArray> larger;
  try {
    larger = of_size(std::max(least, ample));
  } catch (const Error& error) {
    if (error.code() != Errc::no_space || ample <= least) throw;
    larger = of_size(least);
  }
  std::vector<std::byte> piece;
  for (std::uint64_t at = 0; at < stored_bytes_; at += piece.size()) {
    piece.resize(std::min(4_MiB, stored_bytes_ - at));
    stored_->read(at, piece);
    larger->write(at, piece);
  }
  stored_ = std::move(larger);
}

void DraftLog::store(std::span<const std::byte> bytes) {
  grow(stored_bytes_ + bytes.size(), 2 * stored_bytes_);
  stored_->write(stored_bytes_, bytes);
  stored_bytes_ += bytes.size();
}

void DraftLog::append(std::span<const std::byte> bytes) {
  if (tail_.size() + bytes.size() > kTailBytes) {
    const auto filling = bytes.first(round_up(tail_.size(), kBlockBytes) - tail_.size());
    tail_.insert(tail_.end(), filling.begin(), filling.end());
    store(tail_);
    tail_.clear();
    const auto blocks =
        bytes.subspan(filling.size(), round_down(bytes.size() - filling.size(), kBlockBytes));
    store(blocks);
    bytes = bytes.subspan(filling.size() + blocks.size());
  }
  tail_.insert(tail_.end(), bytes.begin(), bytes.end());
}

DraftLog::Places DraftLog::append(std::uint64_t array_id, LogTarget target,
                                  const Patches& patches) {
  const std::uint64_t count = patches.indices.size();
  const SectionHeader header{array_id, target, patches.unit, count};
  const std::uint64_t indices_at = size() + sizeof header;
  append(std::as_bytes(std::span(&header, 1)));
  append(std::as_bytes(patches.indices));
  append({patches.values, count * patches.unit});
  tail_.resize(round_up(tail_.size(), sizeof(std::uint64_t)));
  return {indices_at, indices_at + patches.indices.size_bytes()};
}

void DraftLog::read(std::uint64_t offset, std::span<std::byte> out) const {
  const std::uint64_t stored = Extent{offset, out.size()}.overlap({0, stored_bytes_}).bytes;
  if (stored > 0) stored_->read(offset, out.first(stored));
  if (stored < out.size())
    std::copy_n(&tail_[offset + stored - stored_bytes_], out.size() - stored, &out[stored]);
}

ArrayRecord DraftLog::seal() {
  grow(size(), 0);
  stored_->shorten(size());
  store(tail_);
  tail_ = {};
  return stored_->seal();
}

}  // namespace pmgpu::detail
