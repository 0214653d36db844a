#pragma once

#include <cstdint>
#include <string_view>

#include "access/processor/processor.hpp"

namespace pmgpu::detail {

/// Throws Errc::over_budget, with a budget that would do, unless `bytes` more fit.
void require_vertex_budget(const Processor& processor, std::uint64_t bytes, std::string_view owner);

}  // namespace pmgpu::detail
