#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "store/format/format.hpp"

namespace pmgpu::detail {

/// Laid out as it is stored, at the start of its page.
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
  std::uint64_t catalog_bytes = 0;
  std::uint32_t catalog_checksum = 0;
  std::uint32_t reserved = 0;

  [[nodiscard]] Extent catalog_extent(std::size_t copy) const {
    return {catalog_offsets[copy], round_up(catalog_bytes, kBlockBytes)};
  }
};
static_assert(sizeof(Superblock) == 96);

/// Fills in the magic and the checksum.
Page encode_superblock(Superblock superblock);

/// Empty if the page lacks the magic. The fields are unchecked; see checksum_holds().
std::optional<Superblock> decode_superblock(const Page& page);
bool checksum_holds(const Page& superblock_page);

}  // namespace pmgpu::detail
