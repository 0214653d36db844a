#pragma once

// The two commits around an edit.

#include <string>
#include <vector>

#include "store/arrays/stored_array.hpp"
#include "store/in_place/edit_memory.hpp"

namespace pmgpu::detail {

/// Durably stops the checksums of `blocks` from counting, along with all between them and a range
/// that is unsealed already. What was sealed is verified first. The caller holds a change of the
/// array, behind its ChangeGate.
void unseal(const Writer& writer, const StoredArray& array, Extent blocks, Verify verify);

/// Space for the log that seal() may need, so that a full medium refuses the edit and not its
/// close.
[[nodiscard]] std::vector<Reservation> room_to_seal(const Writer& writer, const ArrayRecord& array,
                                                    Extent blocks);

/// Gives the other copies the unsealed range of the one that takes an edit's stores.
void make_copies_alike(const Writer& writer, std::uint64_t array_id);

/// Sums the unsealed range as it is, and commits. No store to it is in flight, and all have been
/// written back. `memory`, if any, holds some of it.
void seal(const Writer& writer, std::uint64_t array_id, const EditMemory* memory);

/// The same for an edit that was not closed: it sums what the medium has, and leaves `mark`.
void seal_abandoned(const Writer& writer, std::uint64_t array_id, EditMark mark);

/// What seal_after_crash() would leave. It only reads, and needs no Writer.
[[nodiscard]] EditMark mark_if_sealed_now(const StoredArray& version);

/// Seals the edits that an earlier writer left open. An array is in doubt if a block differs
/// from its old sum. Returns a warning for each that has to stay unsealed.
std::vector<std::string> seal_after_crash(const Writer& writer);

}  // namespace pmgpu::detail
