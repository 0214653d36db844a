#include "store/format/superblock.hpp"

#include <cstring>
#include <span>

#include "base/checksum/checksum.hpp"

namespace pmgpu::detail {
namespace {

std::uint32_t checksum_of(const Page& page) {
  const std::span<const std::byte> bytes(page);
  const auto uuid = bytes.subspan(offsetof(Superblock, uuid), sizeof(Uuid));
  return crc32c(bytes.subspan(offsetof(Superblock, version)), crc32c(uuid));
}

}  // namespace

Page encode_superblock(const Superblock& superblock) {
  auto page = std::bit_cast<Page>(superblock);
  std::memcpy(page.data(), kMagic.data(), kMagic.size());
  const std::uint32_t checksum = checksum_of(page);
  std::memcpy(&page[offsetof(Superblock, checksum)], &checksum, sizeof checksum);
  return page;
}

std::optional<Superblock> decode_superblock(const Page& page) {
  if (std::memcmp(page.data(), kMagic.data(), kMagic.size()) != 0) return std::nullopt;
  Superblock superblock;
  std::memcpy(&superblock, page.data(), sizeof superblock);
  return superblock;
}

bool checksum_holds(const Page& superblock_page) {
  const auto superblock = decode_superblock(superblock_page);
  return superblock && superblock->checksum == checksum_of(superblock_page);
}

}  // namespace pmgpu::detail
