#pragma once

#include <cstdint>

namespace pmgpu {

struct RowOptions {
  /// GPU memory for the rows that are asked for most often. 0 keeps none.
  std::uint64_t cache_bytes = 0;
};

/// Where the rows of all gathers have come from. The three add up to the number of indices.
struct RowCounters {
  std::uint64_t from_medium = 0;
  std::uint64_t from_cache = 0;
  /// Asked for again in the same call, and copied within the target.
  std::uint64_t repeated = 0;
};

}  // namespace pmgpu
