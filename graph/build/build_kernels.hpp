#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "access/processor/processor.hpp"

namespace pmgpu::detail {

struct EdgeStep;

/// Words, and as much room again. An operation may swap the two.
struct DoubleBuffer {
  std::uint64_t* current = nullptr;
  std::uint64_t* spare = nullptr;
};

/// What a GPU does to build a graph. Calls take effect in the order of its other work, and need
/// not wait. Addresses are its own, and no count is 0.
class BuildKernels {
 public:
  BuildKernels() = default;
  BuildKernels(const BuildKernels&) = delete;
  BuildKernels& operator=(const BuildKernels&) = delete;
  virtual ~BuildKernels() = default;

  virtual void run(const EdgeStep& step, std::uint64_t count) = 0;
  /// Enough for any count up to this one.
  [[nodiscard]] virtual std::uint64_t scratch_bytes(std::uint64_t capacity) = 0;
  /// Stably, by the lowest `bits` of the keys. The values go with them, unless they are null.
  virtual void sort(DoubleBuffer& keys, DoubleBuffer& values, std::uint64_t count, unsigned bits,
                    std::span<std::byte> scratch) = 0;
  /// Leaves one of each run of equal keys, and how many those are in `left`.
  virtual void unique(DoubleBuffer& keys, std::uint64_t count, std::uint64_t* left,
                      std::span<std::byte> scratch) = 0;
};

/// It borrows `gpu`, a GpuProcessor.
std::unique_ptr<BuildKernels> make_gpu_build_kernels(Processor& gpu);
/// The GPU that has this memory, or -1. It does not start CUDA.
int gpu_holding(const void* address);

}  // namespace pmgpu::detail
