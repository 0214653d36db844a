#pragma once

// The repairs for which an array needs a new place.

#include <vector>

#include "store/store.hpp"

namespace pmgpu::detail {

/// For arrays with a bad block that can be rebuilt, and takes no write.
void move_off_bad_blocks(const Writer& writer, const std::vector<ArrayKey>& keys,
                         CheckReport& report);

/// Gives parity to the sound arrays that should have it and do not, or with no `repairer` only
/// tells of them.
void add_missing_parity(const Store& store, const Writer* repairer, CheckReport& report);

}  // namespace pmgpu::detail
