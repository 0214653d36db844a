#include "base/checksum/checksum.hpp"

#include <isa-l/crc.h>

#include <algorithm>

#include "base/sizes.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {

std::uint32_t crc32c(std::span<const std::byte> bytes, std::uint32_t before) {
  std::uint32_t state = ~before;
  while (!bytes.empty()) {
    // ISA-L takes an int length, and a pointer to non-const that it only reads.
    const std::size_t count = std::min<std::size_t>(bytes.size(), 1_GiB);
    auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
    state = crc32_iscsi(data, static_cast<int>(count), state);
    bytes = bytes.subspan(count);
  }
  return ~state;
}

void checksum_blocks(std::span<const std::byte> bytes, std::span<std::uint32_t> sums) {
  parallel_for(bytes.size(), 1_MiB, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t at = begin; at < end; at += kBlockBytes) {
      sums[at / kBlockBytes] = crc32c(bytes.subspan(at, std::min(kBlockBytes, end - at)));
    }
  });
}

}  // namespace pmgpu::detail
