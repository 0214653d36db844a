#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "store/fail_stop.hpp"
#include "store/format/parity_layout.hpp"

namespace pmgpu::detail {

/// What a stored parity block has beside its members. An even number of blocks with one checksum
/// have the checksum of zeros together, so a parity block that was zeroed would otherwise pass.
inline constexpr Page kParityPad{std::byte{0xFF}};

/// Of a stripe.
using Columns = std::bitset<ParityLayout::kWidth>;
/// Within the stripe's row of parity.
std::vector<Extent> runs_of(Columns columns);

/// A block that cannot be read gets random bytes, so that its parity fails every check.
void read_or_spoil(Medium& medium, std::uint64_t offset, std::span<std::byte> block);

/// The checksum of each column's exclusive or, given those of the stripe's blocks. A CRC is linear,
/// so parity needs no stored ones.
std::array<std::uint32_t, ParityLayout::kWidth> parity_sums(const ParityLayout& layout,
                                                            std::uint64_t stripe,
                                                            std::span<const std::uint32_t> sums);

/// The exclusive or of what is added to each column of one stripe. Threads may add side by side.
/// Offsets count from the start of the array.
class StripeParity {
 public:
  StripeParity(const ParityLayout& layout, std::uint64_t stripe)
      : layout_(layout), stripe_(stripe) {}

  [[nodiscard]] std::uint64_t stripe() const { return stripe_; }
  [[nodiscard]] std::uint64_t number_of(std::uint64_t column) const {
    return (stripe_ * layout_.width()) + column;
  }

  /// Any bytes of the stripe. Those behind the array's end are left out.
  void add(std::uint64_t offset, std::span<const std::byte> bytes);
  /// The same for runs of whole blocks, as read_or_spoil() finds them from `data_offset` on.
  void add_stored(Medium& medium, std::uint64_t data_offset, const std::vector<Extent>& runs);
  /// Both the old and the new bytes, within one block.
  void add_change(std::uint64_t offset, std::span<const std::byte> old, const std::byte* fresh) {
    add_to(layout_.column_at(offset), {offset % kBlockBytes, old.size()},
           std::array{old.data(), fresh});
  }
  void add_to(std::uint64_t column, const std::byte* block);

  // Nothing is being added during these.
  /// Those to which anything has been added.
  [[nodiscard]] Columns touched() const;
  [[nodiscard]] const Page& operator[](std::uint64_t column) const;
  /// To every present copy, with the pad.
  void write(Columns columns, const FailStopDevices& devices, const ArrayRecord& array) const;

 private:
  struct Column {
    std::mutex mutex;  ///< guards the block
    std::unique_ptr<Page> block;
  };
  void add_to(std::uint64_t column, Extent part, std::span<const std::byte* const> sources);

  ParityLayout layout_;
  std::uint64_t stripe_;
  std::array<Column, ParityLayout::kWidth> columns_;
};

}  // namespace pmgpu::detail
