#include "store/parity/parity_builder.hpp"

#include <algorithm>

#include "base/checksum/checksum.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {
namespace {

/// They take 16 MiB, and cover 1 GiB.
constexpr std::size_t kMostOpenStripes = 64;

}  // namespace

ParityBuilder::ParityBuilder(const FailStopDevices& devices, const ArrayRecord& array,
                             Extent blocks)
    : devices_(devices), array_(array), layout_(array), blocks_(blocks) {
  array_.reservations.clear();  // whoever writes has them
  start_over();
}

void ParityBuilder::start_over() {
  const std::scoped_lock guard(mutex_);
  open_.clear();
  if (!array_.has_parity) return;
  layout_.for_each_stripe(
      blocks_, [&](std::uint64_t stripe, Extent) { stages_[stripe] = Stage::begun_or_not; });
}

std::shared_ptr<StripeParity> ParityBuilder::enter(std::uint64_t stripe) {
  const std::scoped_lock guard(mutex_);
  if (stages_[stripe] != Stage::begun_or_not) {
    stages_[stripe] = Stage::to_read_back;
    return nullptr;
  }
  Open& open = open_[stripe];
  if (!open.parity) open.parity = std::make_shared<StripeParity>(layout_, stripe);
  ++open.users;
  open.last_use = ++clock_;
  return open.parity;
}

std::shared_ptr<StripeParity> ParityBuilder::leave(std::uint64_t stripe, std::uint64_t bytes) {
  const std::scoped_lock guard(mutex_);
  auto ending = open_.find(stripe);
  if (ending == open_.end()) return nullptr;
  --ending->second.users;
  ending->second.bytes += bytes;
  if (ending->second.bytes <
      layout_.blocks_of(stripe).overlap(blocks_).overlap({0, array_.bytes}).bytes) {
    if (open_.size() <= kMostOpenStripes) return nullptr;
    ending = std::ranges::min_element(open_, {}, [](const auto& entry) {
      return std::pair(entry.second.users, entry.second.last_use);
    });
  }
  if (ending->second.users > 0) return nullptr;
  stages_[ending->first] = Stage::written;
  return open_.extract(ending).mapped().parity;
}

void ParityBuilder::add_to_stripes(Extent part,
                                   const std::function<void(StripeParity&, Extent)>& add) {
  if (!array_.has_parity) return;
  layout_.for_each_stripe(part.overlap({0, array_.bytes}), [&](std::uint64_t stripe, Extent share) {
    const auto parity = enter(stripe);
    if (!parity) return;
    add(*parity, share);
    if (const auto ended = leave(stripe, share.bytes)) write(*ended);
  });
}

void ParityBuilder::add(std::uint64_t offset, std::span<const std::byte> bytes) {
  add_to_stripes({offset, bytes.size()}, [&](StripeParity& parity, Extent share) {
    parity.add(share.offset, bytes.subspan(share.offset - offset, share.bytes));
  });
}

void ParityBuilder::add_and_sum(std::uint64_t offset, std::span<const std::byte> bytes,
                                std::span<std::uint32_t> sums,
                                const std::function<void(Extent)>& done) {
  // A piece is still in the core's cache when it is added. Threads that share a stripe pass its
  // parity from cache to cache, so they do that only to get through a small array together.
  constexpr std::uint64_t kCachedBytes = ParityLayout::kStripeBytes / 16;
  const std::uint64_t share = std::clamp(round_down(bytes.size() / 64, kCachedBytes), kCachedBytes,
                                         ParityLayout::kStripeBytes);
  parallel_for(bytes.size(), share, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t at = begin; at < end; at += kCachedBytes) {
      const auto piece = bytes.subspan(at, std::min(kCachedBytes, end - at));
      checksum_blocks(piece, sums.subspan(at / kBlockBytes));
      add(offset + at, piece);
    }
    if (done) done({offset + begin, end - begin});
  });
}

void ParityBuilder::add_folded(Extent blocks, const Fold& fold) {
  add_to_stripes(
      blocks, [&](StripeParity& parity, Extent share) { parity.add(share.offset, fold(share)); });
}

void ParityBuilder::invalidate(Extent part) {
  if (!array_.has_parity) return;
  const std::scoped_lock guard(mutex_);
  layout_.for_each_stripe(part, [&](std::uint64_t stripe, Extent) {
    stages_[stripe] = Stage::to_read_back;
    open_.erase(stripe);
  });
}

void ParityBuilder::write(StripeParity& parity) const {
  const Extent own = layout_.blocks_of(parity.stripe()).overlap(blocks_);
  parity.add_stored(devices_.medium_of(array_), array_.data_offset, layout_.beside(own));
  Columns columns;
  for (std::uint64_t column = 0; column < layout_.width(); ++column)
    columns[column] = layout_.has_member_in(parity.number_of(column), own);
  parity.write(columns, devices_, array_);
}

void ParityBuilder::finish() {
  std::vector<std::pair<std::uint64_t, Stage>> left;
  for (auto& [stripe, stage] : stages_) {
    if (stage != Stage::written) left.emplace_back(stripe, stage);
    stage = Stage::written;
  }
  parallel_for(left.size(), 1, [&](std::uint64_t index, std::uint64_t) {
    const auto [stripe, stage] = left[index];
    if (const auto open = open_.find(stripe); open != open_.end())
      return write(*open->second.parity);
    StripeParity parity(layout_, stripe);
    if (stage == Stage::to_read_back) {
      parity.add_stored(devices_.medium_of(array_), array_.data_offset,
                        {layout_.blocks_of(stripe).overlap(blocks_)});
    }
    write(parity);
  });
  open_.clear();
}

}  // namespace pmgpu::detail
