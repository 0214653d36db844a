#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <pmgpu/table_writer.hpp>

#include "table/storage/dictionary.hpp"

namespace pmgpu::detail::tables {

/// Collects the rows of one segment after another.
class SegmentBuilder {
 public:
  SegmentBuilder(std::vector<Column> columns, std::uint64_t most_bytes);

  [[nodiscard]] std::uint64_t rows() const { return rows_; }
  [[nodiscard]] std::uint64_t most_rows() const { return most_rows_; }
  /// Takes rows from `first` on, one at least, and returns how many. The columns are in the
  /// table's order, and have been checked.
  std::uint64_t add(std::span<const ColumnValues> columns, std::uint64_t first,
                    std::uint64_t count);
  [[nodiscard]] bool is_full() const;

  /// Creates the segment's two arrays, and starts anew.
  std::vector<ColumnEntry> write(NewGroup& group, std::size_t number,
                                 const Attributes& of_index = {});

 private:
  struct Pending {
    std::vector<Word> values;
    std::vector<std::uint8_t> nulls;
    DictionaryBuilder strings;

    void add(const ColumnValues& column, std::uint64_t first, std::uint64_t count);
    /// Renumbers the values to match.
    Dictionary sort_strings();
  };
  [[nodiscard]] std::uint64_t rows_whose_text_fits(std::span<const ColumnValues> columns,
                                                   std::uint64_t first, std::uint64_t count) const;

  std::vector<Column> columns_;
  std::uint64_t most_bytes_;
  std::uint64_t most_rows_;
  std::vector<Pending> pending_;
  std::uint64_t rows_ = 0;
};

}  // namespace pmgpu::detail::tables
