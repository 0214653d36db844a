#pragma once

// How a read goes on once it has met damage. Both throw as a read does at a block that cannot be
// rebuilt, and a writer's handle heals the others.

#include <cstdint>
#include <memory>
#include <span>

#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

/// Reads whole blocks, or up to the array's end, from its copy on `device`.
void read_mending(const StoredArray& array, unsigned device, std::uint64_t offset,
                  std::span<std::byte> out, Verify verify);

/// As StoredArray::map(), but verified, and with memory in place of the damaged blocks.
[[nodiscard]] std::shared_ptr<Mapping> map_mending(const StoredArray& array, Extent blocks,
                                                   Verify verify, OnStore on_store);

}  // namespace pmgpu::detail
