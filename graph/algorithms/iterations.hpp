#pragma once

#include <cstdint>

#include <pmgpu/pagerank.hpp>

namespace pmgpu::detail {

/// That a run with these options takes. It also checks them.
std::uint32_t most_iterations(const PageRankOptions& options);

}  // namespace pmgpu::detail
