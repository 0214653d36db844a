#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace pmgpu::detail {

/// CRC32C. Passing an earlier result as `before` continues it, as if the bytes were joined.
std::uint32_t crc32c(std::span<const std::byte> bytes, std::uint32_t before = 0);

/// One CRC32C for each block of `bytes`, of which the last may be short.
void checksum_blocks(std::span<const std::byte> bytes, std::span<std::uint32_t> sums);

}  // namespace pmgpu::detail
