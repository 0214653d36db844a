#pragma once

// The two commits around an edit. The caller of each holds the writer's lock and a change of the
// array.

#include <memory>

#include "store/edit_memory.hpp"
#include "store/stored_array.hpp"

namespace pmgpu::detail {

/// Durably stops the checksums of `blocks` from counting, along with all between them and a range
/// that is unsealed already. What was sealed is verified first.
void unseal(const std::shared_ptr<Store>& store, const StoredArray& array, Extent blocks,
            Verify verify);

/// Space for the log that seal() may need, so that a full medium refuses the edit and not its
/// close.
[[nodiscard]] Lease room_to_seal(Store& store, const ArrayRecord& array, Extent blocks);

/// Sums the unsealed range as it is, and commits. No store to it is in flight, and all have been
/// written back. `memory`, if any, holds some of it.
void seal(const std::shared_ptr<Store>& store, std::uint64_t array_id, const EditMemory* memory);

}  // namespace pmgpu::detail
