#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "table/scan/source.hpp"
#include "table/storage/dictionary.hpp"

namespace pmgpu::detail::tables {

inline Bounds joined(Bounds one, Bounds other) {
  return {std::min(one.least, other.least), std::max(one.most, other.most)};
}

/// What a table's index says of one column, over all its segments.
struct ColumnIndex {
  std::uint64_t last_segment = 0;  ///< the id of its index, which tells the table's versions apart
  HugeVector<BlockEntry> entries;
  /// Of the blocks that have values. Those of strings are numbers within their segments.
  Bounds values{kMost, kLeast};
  std::uint64_t nulls = 0;
  unsigned most_lane_words = 0;
  /// Of a string column, by segment.
  std::vector<std::optional<Dictionary>> small_dictionaries;
};

/// One for each of `columns`. The context keeps them, since a large table's take as long to read as
/// its columns take a GPU to scan.
std::vector<std::shared_ptr<const ColumnIndex>> index_columns(const Layout& layout,
                                                              std::span<const std::size_t> columns,
                                                              Processor& processor);

}  // namespace pmgpu::detail::tables
