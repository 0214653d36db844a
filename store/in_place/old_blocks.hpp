#pragma once

// The blocks that a change in place builds on, under a Writer. They are verified, and healed first
// if need be. Runs are whole blocks, ascending.

#include <cstdint>
#include <functional>
#include <vector>

#include "store/arrays/stored_array.hpp"
#include "store/in_place/block_image.hpp"

namespace pmgpu::detail {

/// Whether the sealed ones among them, which `block_at` gives, have their checksums.
[[nodiscard]] bool are_sound(const StoredArray& array, const std::vector<Extent>& runs,
                             const std::function<const std::byte*(std::uint64_t offset)>& block_at);

/// From the leading copy. Returns the offsets of those that stay damaged.
std::vector<std::uint64_t> read_old_blocks(const StoredArray& array,
                                           const std::vector<Extent>& runs,
                                           const BlockImage& image);

}  // namespace pmgpu::detail
