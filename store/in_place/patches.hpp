#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/sizes.hpp"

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

  /// Lays them over `bytes`, which the array has from `offset` on.
  void patch(std::uint64_t offset, std::span<std::byte> bytes) const;
  /// The runs of blocks that they touch in `share`.
  [[nodiscard]] std::vector<Extent> blocks_in(Extent share) const;
  /// Of whole blocks, in constant time.
  [[nodiscard]] std::vector<Extent> few_runs_around() const;
  /// Cuts whole blocks into shares for threads, each with touched blocks, a few MiB at most.
  [[nodiscard]] std::vector<Extent> shares_of(Extent blocks) const;

 private:
  /// The first that ends after `offset`.
  [[nodiscard]] std::size_t first_past(std::uint64_t offset) const {
    return std::lower_bound(indices.begin(), indices.end(), offset / unit) - indices.begin();
  }
};

}  // namespace pmgpu::detail
