#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace pmgpu::detail {

/// CRC32C. Passing an earlier result as `before` continues it, as if the bytes were joined.
std::uint32_t crc32c(std::span<const std::byte> bytes, std::uint32_t before = 0);

/// What a block's CRC32C changes by, as an exclusive or, when `before` in it becomes `after`, of
/// the same size. `bytes_behind` of the block follow them.
std::uint32_t crc32c_change(std::span<const std::byte> before, std::span<const std::byte> after,
                            std::uint64_t bytes_behind);

/// One CRC32C for each block of `bytes`, of which the last may be short.
void checksum_blocks(std::span<const std::byte> bytes, std::span<std::uint32_t> sums);

}  // namespace pmgpu::detail
