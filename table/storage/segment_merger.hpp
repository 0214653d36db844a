#pragma once

#include "store/commit/changes.hpp"
#include "table/storage/layout.hpp"

namespace pmgpu::detail::tables {

/// Has `more`, which holds the segments that are appended to the table, also replace the table's
/// last small ones by one, if that is due. Damage or a lack of space leaves them as they are.
void merge_last_segments(const Layout& table, std::uint64_t most_bytes,
                         const std::shared_ptr<DraftObject>& more);

}  // namespace pmgpu::detail::tables
