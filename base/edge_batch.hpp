#pragma once

#include <cstdint>
#include <vector>

namespace pmgpu::detail {

/// Edges on their way from a file to a builder, in the file's own ids.
struct EdgeBatch {
  std::vector<std::int64_t> sources;
  std::vector<std::int64_t> targets;
  std::vector<double> weights;  ///< empty, or one for each edge
};

}  // namespace pmgpu::detail
