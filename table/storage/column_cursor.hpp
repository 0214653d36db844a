#pragma once

#include <cstdint>
#include <vector>

#include "table/storage/dictionary.hpp"

namespace pmgpu::detail::tables {

/// Reads a column's cells on the host, and holds one block and one dictionary at a time. It borrows
/// the layout.
class ColumnCursor {
 public:
  ColumnCursor(const Layout& layout, std::size_t column) : layout_(layout), column_(column) {}

  [[nodiscard]] Value at(std::uint64_t row);

  /// Of that number in the segment. It lasts until the next call.
  const ColumnBlock& load_block(const Segment& segment, std::uint64_t number);
  /// For a word of that block, in a column of strings.
  [[nodiscard]] std::string_view text_of(Word word) const;

 private:
  void load_block_of(std::uint64_t row);

  const Layout& layout_;
  std::size_t column_;
  const Segment* segment_ = nullptr;
  std::vector<BlockEntry> entries_;
  Dictionary strings_;
  std::uint64_t first_row_ = 0;
  std::uint64_t block_rows_ = 0;
  std::vector<std::uint32_t> words_;
  ColumnBlock block_;
};

}  // namespace pmgpu::detail::tables
