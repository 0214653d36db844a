#pragma once

// What a check needs of a keyed store beyond what it does for a log.

#include <string>

#include "store/logs/segments.hpp"

namespace pmgpu::detail {

/// Throws Errc::damaged if a key's value is a record that is lost.
void require_no_lost_value(const LogVersion& log, const RecordBuffer& slab);

/// If damage keeps its index from being loaded, commits one of all that can be read. Returns
/// whether it has.
bool salvage_index(const Writer& writer, const std::string& name);

}  // namespace pmgpu::detail
