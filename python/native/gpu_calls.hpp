#pragma once

// All that the bindings ask of CUDA. For the CPU, whose work is done when its call returns, each
// does nothing or the CPU's counterpart.

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "access/checkpoint/capture.hpp"
#include "access/processor/processor.hpp"
#include "access/rows/row_kernels.hpp"

namespace pmgpu::python {

/// A cudaStream_t, or one of these two.
using StreamHandle = std::uintptr_t;
/// The work may be on any stream of the GPU.
inline constexpr StreamHandle kAnyStream = ~StreamHandle{0};
/// There is no work to wait for.
inline constexpr StreamHandle kNoStream = kAnyStream - 1;

int gpu_count();
/// The GPU that addresses it, or -1.
int gpu_of_address(std::uintptr_t address);

/// Makes its GPU current while the result lives.
std::shared_ptr<void> enter(detail::Processor& processor);
void require_addressable(detail::Processor& processor, std::span<const std::byte> memory,
                         const std::string& array_name);

detail::Fence fence_of(detail::Processor& processor, StreamHandle stream);
void wait_for_stream(detail::Processor& processor, StreamHandle stream);

std::unique_ptr<detail::RowKernels> row_kernels_of(detail::Processor& processor);
std::unique_ptr<detail::Capturer> capturer_of(detail::Processor& processor, StreamHandle stream,
                                              const std::string& checkpoint);

}  // namespace pmgpu::python
