#pragma once

// Writing rebuilt blocks over damaged ones. That needs no commit: a crash leaves such a block as
// damaged as it was, and its copies and parity untouched. All but the last are called under a
// Writer, whose next sync makes the repair durable, with arrays as its catalog has them.

#include <cstdint>
#include <span>
#include <vector>

#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

/// Puts `bytes` at `offset` of the copy's medium, within one block, and counts the repair. The
/// whole block is written, which replaces a bad one. False if the medium does not take it.
bool overwrite_damage(const StoredArray& copy, std::uint64_t offset,
                      std::span<const std::byte> bytes);

/// In every copy, the damaged blocks among `runs` that can be rebuilt. False if it has healed none.
bool heal(const StoredArray& array, const std::vector<Extent>& runs);
/// The same for those among `blocks` that the hardware lists, of the plain array with this id.
void heal_bad_blocks(Store& store, std::uint64_t array_id, Extent blocks);
/// Throws unless the leading copy of `blocks` is sound, once it has been healed.
void verify_healing(const StoredArray& array, Extent blocks);

/// In a writer's handle. It waits for no other thread's Writer, and leaves the work to a later call
/// instead.
void heal_what_reads_found(Store& store);

}  // namespace pmgpu::detail
