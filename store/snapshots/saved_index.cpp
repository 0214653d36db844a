#include "store/snapshots/saved_index.hpp"

namespace pmgpu::detail {
namespace {

SavedIndex::Copy part_of(const SavedIndex::Copy& copy, Extent part) {
  return {part, copy.offset + (part.offset - copy.blocks.offset), copy.generation};
}

}  // namespace

void SavedIndex::add(SavedKey key, const SavedBlocks& saved, Known known) {
  std::uint64_t offset = saved.place.offset;
  for (const Extent run : saved.runs) {
    if (known == Known::is_replaced) erase(run);
    for (const Extent gap : gaps_in(run))
      by_end_[gap.end()] = part_of({run, offset, key.generation}, gap);
    offset += run.bytes;
  }
}

void SavedIndex::erase(Extent extent) {
  for (const Copy& part : find(extent)) {
    const Copy whole = by_end_.extract(by_end_.upper_bound(part.blocks.offset)).mapped();
    for (const Extent rest : whole.blocks.without(extent)) {
      if (rest.bytes > 0) by_end_[rest.end()] = part_of(whole, rest);
    }
  }
}

std::vector<SavedIndex::Copy> SavedIndex::find(Extent extent) const {
  std::vector<Copy> found;
  for (auto next = by_end_.upper_bound(extent.offset); next != by_end_.end(); ++next) {
    const Extent part = next->second.blocks.overlap(extent);
    if (part.bytes == 0) break;
    found.push_back(part_of(next->second, part));
  }
  return found;
}

std::vector<Extent> SavedIndex::gaps_in(Extent extent) const {
  std::vector<Extent> gaps;
  for (const Copy& copy : find(extent)) {
    const auto [before, after] = extent.without(copy.blocks);
    if (before.bytes > 0) gaps.push_back(before);
    extent = after;
  }
  if (extent.bytes > 0) gaps.push_back(extent);
  return gaps;
}

}  // namespace pmgpu::detail
