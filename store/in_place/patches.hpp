#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/medium/medium.hpp"
#include "store/format/catalog.hpp"

namespace pmgpu::detail {

/// New values for units of an array, by ascending index. Of equal indices the last counts. It
/// borrows its bytes.
struct Patches {
  std::uint64_t unit = 1;
  std::span<const std::uint64_t> indices;
  const std::byte* values = nullptr;

  /// Whether they ascend and lie within the first `bytes` bytes.
  [[nodiscard]] bool fit(std::uint64_t bytes) const;
  void require_fit(std::string_view array_name, std::uint64_t bytes) const;
  /// From the first to the last, of at least one.
  [[nodiscard]] Extent hull() const {
    return {indices.front() * unit, (indices.back() + 1 - indices.front()) * unit};
  }

  /// Calls `visit(offset, bytes)` for what falls in `within`, in address order.
  template <class Visit>
  void for_each_in(Extent within, const Visit& visit) const {
    for (std::size_t i = first_past(within.offset); i < indices.size(); ++i) {
      const Extent whole{indices[i] * unit, unit};
      const Extent part = whole.overlap(within);
      if (part.bytes == 0) return;
      if (i + 1 < indices.size() && indices[i + 1] == indices[i]) continue;
      visit(part.offset, std::span(values + (i * unit) + (part.offset - whole.offset), part.bytes));
    }
  }

  /// Cuts whole blocks into shares for threads, each with a few MiB of touched blocks at most.
  [[nodiscard]] std::vector<Extent> shares_of(Extent blocks) const;

 private:
  /// The first that ends after `offset`.
  [[nodiscard]] std::size_t first_past(std::uint64_t offset) const {
    return std::lower_bound(indices.begin(), indices.end(), offset / unit) - indices.begin();
  }
};

/// The blocks in one share that patches touch, read from the medium. It borrows its arguments.
class TouchedBlocks {
 public:
  TouchedBlocks(Medium& medium, const ArrayRecord& array, const Patches& patches, Extent share);

  /// Calls `visit(offset in the array, bytes)` for each, without the last block's padding.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const IoPiece& run : runs_) {
      for (std::uint64_t at = 0; at < run.memory.size(); at += kBlockBytes) {
        const std::uint64_t offset = run.offset + at - array_.data_offset;
        visit(offset, run.memory.subspan(at, std::min(kBlockBytes, array_.bytes - offset)));
      }
    }
  }

  /// In memory alone.
  void patch() const;
  void write() const { medium_.write_bulk(runs_); }

 private:
  Medium& medium_;
  const ArrayRecord& array_;
  const Patches& patches_;
  std::shared_ptr<Mapping> memory_;
  std::vector<IoPiece> runs_;
};

}  // namespace pmgpu::detail
