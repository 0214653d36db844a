#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "access/checkpoint/capture.hpp"

namespace pmgpu::detail {

/// Queues a CRC32C of each of `blocks` whole blocks: the first ones of `data`, or those whose
/// numbers are in `listed`. The pointers are the current device's.
void launch_checksums(const std::byte* data, std::uint64_t blocks, std::uint32_t* sums,
                      cudaStream_t stream, const std::uint64_t* listed = nullptr);

/// Queues the exclusive or of all rows of `blocks` into the first. Both sizes are whole blocks.
void launch_fold(std::span<std::byte> blocks, std::uint64_t row_bytes, cudaStream_t stream);

/// Queues a checkpoint's capture, which is not empty.
void launch_capture(const Capture& work, cudaStream_t stream);
void launch_parity_capture(const ParityCapture& work, cudaStream_t stream);

/// Fails if this build has no code that the current device can run.
cudaError_t probe_kernel_image();

}  // namespace pmgpu::detail
