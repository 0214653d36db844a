#pragma once

// Which blocks of an array share a parity block. docs/format.md has the reasons.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "store/format/records.hpp"

namespace pmgpu::detail {

/// An array is cut into *stripes*, each with a row of parity blocks. A parity block is the
/// exclusive or of its *members*, which lie a row apart. Parity blocks are numbered through all
/// stripes. Extents count from the start of the data, or of the parity. Small arrays have no
/// layout.
class ParityLayout {
 public:
  /// A run of 256 KiB touches so many blocks at most.
  static constexpr std::uint64_t kWidth = 65;
  static constexpr std::uint64_t kStripeBytes = 64 * kWidth * kBlockBytes;

  /// About how many parity blocks so many entries of `unit` bytes change, within `span` bytes.
  static std::uint64_t most_touched(std::uint64_t unit, std::uint64_t count, std::uint64_t span) {
    return std::min({count * ceil_div(unit, kBlockBytes), ceil_div(span, kBlockBytes),
                     (ceil_div(span, kStripeBytes) + 1) * kWidth * 9 / 8});
  }

  explicit ParityLayout(const ArrayRecord& array);
  /// For an array that grows within its capacity.
  [[nodiscard]] ParityLayout with_data_bytes(std::uint64_t bytes) const {
    ParityLayout longer = *this;
    longer.data_bytes_ = bytes;
    return longer;
  }

  [[nodiscard]] std::uint64_t width() const { return width_; }
  [[nodiscard]] std::uint64_t bytes() const { return stripes_ * width_ * kBlockBytes; }
  /// The array's own, behind which its blocks count as zeros.
  [[nodiscard]] std::uint64_t data_bytes() const { return data_bytes_; }

  /// The last stripe also takes what does not fill another.
  [[nodiscard]] std::uint64_t stripe_at(std::uint64_t offset) const {
    return std::min(offset / kStripeBytes, stripes_ - 1);
  }
  /// Those that the array has, whole.
  [[nodiscard]] Extent blocks_of(std::uint64_t stripe) const;
  /// Calls `visit(stripe, part)` for the share of `part` in each.
  void for_each_stripe(Extent part, const auto& visit) const {
    for (std::uint64_t at = part.offset; at < part.end();) {
      const std::uint64_t stripe = stripe_at(at);
      const Extent share = part.overlap(blocks_of(stripe));
      visit(stripe, share);
      at = share.end();
    }
  }

  [[nodiscard]] std::uint64_t column_at(std::uint64_t offset) const {
    return ((offset / kBlockBytes) + turn_) % width_;
  }
  /// The number of the parity block that covers this byte.
  [[nodiscard]] std::uint64_t parity_at(std::uint64_t offset) const {
    return (stripe_at(offset) * width_) + column_at(offset);
  }
  /// The runs of parity that cover these blocks.
  [[nodiscard]] std::vector<Extent> parity_over(Extent blocks) const;
  /// Their offsets, ascending.
  [[nodiscard]] std::vector<std::uint64_t> members_of(std::uint64_t number) const;
  /// The other members of the columns that these blocks lie in, as ascending runs.
  [[nodiscard]] std::vector<Extent> beside(Extent blocks) const;
  [[nodiscard]] bool has_member_in(std::uint64_t number, Extent blocks) const;
  [[nodiscard]] bool has_members(std::uint64_t number) const {
    return has_member_in(number, {0, round_up(data_bytes_, kBlockBytes)});
  }
  /// It has members, and none is unsealed.
  [[nodiscard]] bool counts(std::uint64_t number) const {
    return has_members(number) && !has_member_in(number, unsealed_);
  }

 private:
  /// The offset of the first block from `start` on that lies in its column.
  [[nodiscard]] std::uint64_t next_in_column(std::uint64_t number, std::uint64_t start) const;

  std::uint64_t data_bytes_;
  Extent unsealed_;
  std::uint64_t width_;
  std::uint64_t stripes_;
  std::uint64_t turn_;
};

}  // namespace pmgpu::detail
