#pragma once

// One query over rows that lie in several tables or arrays of the same columns.

#include <span>
#include <string>
#include <string_view>

#include "table/results/results.hpp"

namespace pmgpu::detail::tables {

/// All groups, unfinished, as bytes for a process that runs the same version of pmgpu.
std::string pack_groups(const Plan& plan, const Source& source, const FoundGroups& groups);

/// What one scan of all the rows would give, from one or more packs of the same query.
QueryResult merge_groups(const QueryText& text, std::span<const std::string_view> packs);

}  // namespace pmgpu::detail::tables
