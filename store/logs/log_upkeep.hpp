#pragma once

// What a check and a copy need of a log beyond its segments, which are arrays like any.

#include "store/logs/segments.hpp"

namespace pmgpu::detail {

/// The records that its slab had before the next commit. Throws Errc::damaged if the log has lost
/// one that still counts.
RecordBuffer verify_log(const LogVersion& log);

/// Writes those records to a segment in `target`. The result has its members alone, and the
/// attributes of a log that ends with it.
ObjectRecord settle_copy(const std::shared_ptr<Store>& target, const std::string& name,
                         const ObjectRecord& log, const RecordBuffer& of_slab);

}  // namespace pmgpu::detail
