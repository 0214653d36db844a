#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "access/windows/cached_runs.hpp"
#include "table/scan/source.hpp"

namespace pmgpu::detail::tables {

/// Some columns of some blocks of a source, cut into windows that keep a row's columns together.
/// Nothing else of the source is touched. It borrows its arguments.
struct ColumnWindows {
  /// The columns of each block in turn, and the rows of each block.
  using UseWindow = std::function<void(const std::vector<ColumnBlock>& columns,
                                       const std::vector<std::uint32_t>& rows)>;

  const Source& source;
  const std::vector<std::uint64_t>& blocks;  ///< ascending
  const std::vector<std::size_t>& columns;

  /// For a reader of the source's arrays.
  [[nodiscard]] WindowPlan plan(Hold hold) const;
  void for_each(WindowReader& reader, std::uint64_t most_blocks, const UseWindow& use) const;

  /// A copy of each column in the processor's memory, or null.
  [[nodiscard]] std::unique_ptr<CachedRuns> cache(Processor& processor) const;
  /// It fills the copies, and uses each window as soon as it has arrived.
  void for_each(CachedRuns& cached, std::uint64_t most_blocks, const UseWindow& use) const;
};

}  // namespace pmgpu::detail::tables
