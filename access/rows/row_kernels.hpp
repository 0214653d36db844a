#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "access/rows/row_passes.hpp"

namespace pmgpu::detail {

/// What a processor does for gathers and scatters. Calls take effect in the order of its other
/// work, and need not wait. Addresses are the processor's, and no count is 0.
class RowKernels {
 public:
  RowKernels() = default;
  RowKernels(const RowKernels&) = delete;
  RowKernels& operator=(const RowKernels&) = delete;
  virtual ~RowKernels() = default;

  virtual void run(const RowWork& work, RowPass pass) = 0;
  /// Enough for any count up to this one.
  [[nodiscard]] virtual std::uint64_t scratch_bytes(std::uint64_t capacity) = 0;
  /// Sorts the entries stably by row. It may point `work` at sorted copies in `scratch`.
  virtual void sort(RowWork& work, std::span<std::byte> scratch) = 0;
  /// Of the whole blocks of `data` whose numbers are given.
  virtual void checksum(const std::byte* data, std::span<const std::uint64_t> blocks,
                        std::uint32_t* sums) = 0;
};

}  // namespace pmgpu::detail
