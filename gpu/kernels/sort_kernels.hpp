#pragma once

#include <cuda_runtime_api.h>

#include <span>

#include <pmgpu/detail/update_log.hpp>

namespace pmgpu::detail {

/// Enough for any count up to this one, on the current device.
std::uint64_t sort_scratch_bytes(std::uint64_t capacity);

struct SortedIndices {
  std::uint64_t* indices;
  std::uint32_t* positions;
};

/// Queues a stable sort of `count` pairs by index, all of which lie below `limit`. It may ruin
/// `pairs`, and the result is there or in `scratch`.
SortedIndices launch_index_sort(SortedIndices pairs, std::uint64_t count, std::uint64_t limit,
                                std::span<std::byte> scratch, cudaStream_t stream);

/// Queues what UpdateSorter::sort does. `count` is not 0.
void launch_sort(const UpdateLog& log, std::uint64_t count, std::span<std::byte> scratch,
                 std::uint64_t* indices, std::byte* values, cudaStream_t stream);

}  // namespace pmgpu::detail
