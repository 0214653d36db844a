#pragma once

#include <cuda_runtime_api.h>

#include <span>

#include <pmgpu/detail/update_log.hpp>

namespace pmgpu::detail {

/// Enough for any count up to this one, on the current device.
std::uint64_t sort_scratch_bytes(std::uint64_t capacity);

/// Queues what UpdateSorter::sort does. `count` is not 0.
void launch_sort(const UpdateLog& log, std::uint64_t count, std::span<std::byte> scratch,
                 std::uint64_t* indices, std::byte* values, cudaStream_t stream);

}  // namespace pmgpu::detail
