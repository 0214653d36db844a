#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "base/checksum/checksum.hpp"
#include "base/medium/medium.hpp"
#include "store/format/catalog.hpp"

namespace pmgpu::detail {

/// Scratch memory for some blocks of an array, which it borrows. Extents count from the array's
/// start.
class BlockImage {
 public:
  /// At least one run of whole blocks, ascending and apart.
  BlockImage(const ArrayRecord& array, const std::vector<Extent>& runs)
      : array_(array),
        memory_(Mapping::scratch(total_bytes(runs))),
        runs_(back_to_back(runs, memory_->bytes().data())) {
    // What follows the array in its last block may be written too, and scratch memory is not blank.
    if (const std::uint64_t end = runs.back().end(); end > array.bytes)
      std::ranges::fill(at({array.bytes, end - array.bytes}), std::byte{});
  }

  /// `part` lies in one run.
  [[nodiscard]] std::span<std::byte> at(Extent part) const {
    const auto run = std::ranges::upper_bound(runs_, part.offset, {}, &IoPiece::offset) - 1;
    return run->memory.subspan(part.offset - run->offset, part.bytes);
  }

  /// For moving these blocks to or from the medium.
  [[nodiscard]] std::vector<IoPiece> pieces(const std::vector<Extent>& blocks) const {
    std::vector<IoPiece> all;
    all.reserve(blocks.size());
    for (const Extent run : blocks) all.push_back({array_.on_medium(run).offset, at(run)});
    return all;
  }

  /// Calls `visit(offset, checksum)` for each of these blocks that is sealed.
  template <class Visit>
  void sum_sealed(const std::vector<Extent>& blocks, const Visit& visit) const {
    for (const Extent run : blocks) {
      for (std::uint64_t offset = run.offset; offset < run.end(); offset += kBlockBytes) {
        const Extent block{offset, std::min(kBlockBytes, array_.bytes - offset)};
        if (!array_.in_place.unsealed.contains(block)) visit(offset, crc32c(at(block)));
      }
    }
  }

 private:
  const ArrayRecord& array_;
  std::shared_ptr<Mapping> memory_;
  std::vector<IoPiece> runs_;
};

}  // namespace pmgpu::detail
