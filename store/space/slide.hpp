#pragma once

// Moves an array down into a gap that is smaller than it is. Each step copies as much as the gap
// holds, over bytes that the commit before has recorded as moved, so a crash costs one step.

#include <optional>
#include <string>

#include "store/store.hpp"
#include "store/upkeep/array_copy.hpp"

namespace pmgpu::detail {

/// `gap` ends where the array starts, and no handle of this store has the array. False, with the
/// array where it was, if a reader has it.
bool slide_array(const Writer& writer, const ArrayKey& key, Reservation gap,
                 const CountBytes& count);

/// Finishes what a writer left, and returns a warning if it cannot, or if something was lost.
/// Giving up puts zeros in place of blocks that cannot be read, and leaves their array damaged.
std::optional<std::string> finish_slides(const Writer& writer, IfStuck if_stuck);

}  // namespace pmgpu::detail
