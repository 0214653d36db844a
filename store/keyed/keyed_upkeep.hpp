#pragma once

// What a check needs of a keyed store beyond what it does for a log.

#include <set>
#include <string>
#include <vector>

#include "store/logs/segments.hpp"

namespace pmgpu::detail {

/// Throws Errc::damaged if a key's value is a record that is lost.
void require_no_lost_value(const LogVersion& log, const RecordBuffer& slab);

/// Gets past what damage it can, of which a check has found some in these members. Returns what it
/// has done, in words.
std::vector<std::string> repair_keyed_store(const Writer& writer, const std::string& name,
                                            const std::set<std::string>& damaged);

}  // namespace pmgpu::detail
