#pragma once

#include <memory>

#include "access/processor/processor.hpp"
#include "access/rows/row_kernels.hpp"
#include "store/arrays/stored_array.hpp"

namespace pmgpu::detail {

/// How one path brings the rows that a gather has no copy of, verified. One thread at a time uses
/// it. It borrows the processor and its kernels.
class RowSource {
 public:
  RowSource() = default;
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  /// The most blocks that so many entries add to RowWork::listed_blocks.
  [[nodiscard]] virtual std::uint64_t most_listed(std::uint64_t entries) const = 0;
  /// Whether sorting so many entries takes less time than it saves.
  [[nodiscard]] virtual bool repays_sorting(std::uint64_t entries) const = 0;
  /// Fills in its part of the work, before the origins are found.
  virtual void prepare(RowWork& work) const = 0;
  /// Afterwards, RowPass::copy_firsts leaves each row at the place of its first entry.
  virtual void fetch(const std::shared_ptr<const StoredArray>& array, const RowWork& work,
                     const RowTally& tally) = 0;
  /// Nothing that it has verified counts any longer.
  virtual void forget() = 0;
};

/// By exactly this path; see choose_path() for what it throws.
std::unique_ptr<RowSource> open_row_source(Processor& processor, RowKernels& kernels,
                                           const std::shared_ptr<const StoredArray>& array,
                                           std::uint64_t row_bytes, Path path);

}  // namespace pmgpu::detail
