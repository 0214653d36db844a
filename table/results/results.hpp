#pragma once

#include <functional>

#include "table/results/group_parts.hpp"

namespace pmgpu::detail::tables {

/// The groups of one scan, or of several together.
struct FoundGroups {
  std::uint64_t count = 0;
  /// `number` counts the outcomes that are scanned.
  std::function<GroupPart(std::uint64_t group, std::size_t number, const Outcome& outcome)> part;
  std::function<bool(std::uint64_t a, std::uint64_t b)> has_lower_key;
};

/// It borrows its arguments.
FoundGroups groups_of_scan(const Plan& plan, const Source& source, const Groups& groups);

/// Negative if `a` comes first.
int compare_for(const SortKey& key, const Value& a, const Value& b);

/// The numbers of the first `count` groups, which are no more than there are.
std::vector<std::uint32_t> first_in_order(const Plan& plan, const FoundGroups& groups,
                                          std::uint64_t count, const Budget& host_budget);

/// Orders the groups, and computes what is shown of those within the limit.
QueryResult make_result(const Plan& plan, const FoundGroups& groups, const Budget& host_budget);

}  // namespace pmgpu::detail::tables
