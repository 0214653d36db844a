#pragma once

#include "table/group_store.hpp"

namespace pmgpu::detail::tables {

/// Orders the groups, and computes what is shown of those within the limit.
QueryResult make_result(const Plan& plan, const Source& source, const Groups& groups,
                        const Budget& host_budget);

}  // namespace pmgpu::detail::tables
