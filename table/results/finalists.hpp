#pragma once

#include <optional>

#include "table/scan/group_store.hpp"

namespace pmgpu::detail::tables {

/// A few of a finished scan's groups, among which are all that its limit shows, so that the rest
/// never leave the processor. None if that would not pay, or the order needs the host.
std::optional<Groups> collect_finalists(Processor& processor, Scanner& scanner, const Plan& plan,
                                        const Source& source, GroupStore& store);

/// All of them in order, or nearly, so that the host has only to check that. None as above.
std::optional<Groups> collect_sorted(Processor& processor, Scanner& scanner, const Plan& plan,
                                     GroupStore& store);

}  // namespace pmgpu::detail::tables
