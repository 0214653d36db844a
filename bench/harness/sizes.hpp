#pragma once

#include <cstdint>
#include <limits>

#include <pmgpu/run_options.hpp>

namespace pmgpu::bench {

/// Free bytes.
struct Room {
  static constexpr std::uint64_t kNoLimit = std::numeric_limits<std::uint64_t>::max();

  std::uint64_t host_memory = kNoLimit;
  std::uint64_t gpu_memory = kNoLimit;
  std::uint64_t pmem = kNoLimit;
  std::uint64_t disk = kNoLimit;
};

/// How much data the cases take.
struct Sizes {
  std::uint64_t pmem_bytes = 0;
  std::uint64_t gather_bytes = 0;
  std::uint64_t disk_bytes = 0;
  std::uint64_t random_read_bytes = 0;
  std::uint64_t transfer_bytes = 0;  ///< the largest of the sweep
  std::uint64_t table_rows = 0;
  unsigned graph_scale = 0;  ///< a grid's is two less
  bool operator==(const Sizes&) const = default;
};

/// Each is halved until its cases fit, but no further than still measures something.
Sizes sizes_for(const Room& room, On on, bool quick);

}  // namespace pmgpu::bench
