#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include <pmgpu/run_options.hpp>

#include "bench/graph_checks.hpp"

namespace pmgpu::bench {

/// All that the graph and query rows ask of the processor that they measure.
struct Target {
  On on;
  unsigned scale;  ///< a grid's is two less
  /// Prepares a call that copies so many bytes to the processor.
  std::function<std::function<void()>(std::uint64_t bytes)> raw_pass;
  std::function<std::unique_ptr<GraphChecks>(const detail::EdgeModel&)> checks;
  std::uint64_t table_rows = 0;
};

}  // namespace pmgpu::bench
