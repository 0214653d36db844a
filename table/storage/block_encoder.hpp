#pragma once

#include <cstdint>
#include <span>

#include "table/storage/layout.hpp"

namespace pmgpu::detail::tables {

/// Chooses how to store one block, and turns its values into codes. `nulls` has a byte for each.
BlockEntry encode_block(std::span<Word> values, std::span<const std::uint8_t> nulls, bool is_real);

/// `out` is zeroed, and as long as the block's extent.
void pack_block(const BlockEntry& block, std::span<const Word> codes,
                std::span<const std::uint8_t> nulls, std::span<std::uint32_t> out);

}  // namespace pmgpu::detail::tables
