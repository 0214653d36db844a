#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "store/format/format.hpp"

namespace pmgpu::detail {

/// Laid out as it is stored, in a page of its own. Format 1 has zeros from `tail_bytes` on.
struct Superblock {
  std::array<char, 8> magic{};
  std::uint32_t checksum = 0;
  std::uint32_t version = kFormatVersion;
  Uuid uuid{};
  std::uint64_t reader_features = 0;
  std::uint64_t writer_features = 0;
  std::uint64_t generation = 0;
  std::uint64_t size = 0;
  std::array<std::uint64_t, 2> catalog_offsets{};
  /// So many bytes of blocks of the catalog's log lie there, and `tail` has the rest.
  std::uint64_t catalog_bytes = 0;
  std::uint32_t catalog_checksum = 0;
  std::uint32_t tail_bytes = 0;
  std::uint64_t catalog_capacity = 0;
  /// Of the commit that began the log.
  std::uint64_t log_generation = 0;
  std::uint64_t max_size = 0;  ///< 0 if there is none
  // These are zeros without kDevicesFeature. Sizes and offsets above are the device's own.
  std::uint16_t device = 0;
  DeviceMask members;  ///< see members_of()
  /// Not 0 if it had no room for the catalog, so that its log tells only of devices and stamps.
  std::uint32_t lacks_objects = 0;
  std::uint64_t device_id = 0;
  std::uint64_t stamp = 0;         ///< of the commit's writer
  std::uint64_t parent_stamp = 0;  ///< and of the one before
  /// On a volatile device, that of the boot in which it was written; otherwise 0.
  std::uint64_t boot_id = 0;
  /// Not 0 if it was written once the commit was durable on all devices that it was meant for.
  std::uint64_t is_on_all = 0;
  /// Not 0 if the namespace gives its arrays no parity.
  std::uint64_t is_without_parity = 0;
  std::array<std::byte, 80> reserved{};
  std::array<std::byte, kBlockBytes - 256> tail{};

  [[nodiscard]] bool has_devices() const { return (reader_features & kDevicesFeature) != 0; }
  [[nodiscard]] CommitId commit() const { return {generation, stamp}; }
  /// The least that a device has which this commit was meant for, unless it is an old image.
  [[nodiscard]] std::uint64_t least_generation() const {
    return is_on_all != 0 ? generation : generation - 1;
  }
  [[nodiscard]] Extent catalog_extent(std::size_t copy) const {
    return {catalog_offsets[copy],
            std::max(catalog_capacity, round_up(catalog_bytes, kBlockBytes))};
  }
  [[nodiscard]] std::span<const std::byte> log_tail() const {
    return std::span(tail).first(tail_bytes);
  }
};
static_assert(sizeof(Superblock) == kBlockBytes);

/// Fills in the magic and the checksum.
Page encode_superblock(const Superblock& superblock);

/// Empty if the page lacks the magic. The fields are unchecked; see checksum_holds().
std::optional<Superblock> decode_superblock(const Page& page);
bool checksum_holds(const Page& superblock_page);

}  // namespace pmgpu::detail
