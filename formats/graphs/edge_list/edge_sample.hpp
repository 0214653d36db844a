#pragma once

// The first lines of an edge list, as rows of cells.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/graphs/edge_list/comment_marks.hpp"

namespace pmgpu::detail {

struct SampleRow {
  std::uint64_t line = 0;
  std::vector<std::string> cells;  ///< but for empty ones at the end
  bool starts_quoted = false;

  [[nodiscard]] std::string_view at(std::size_t column) const {
    return column < cells.size() ? cells[column] : std::string_view();
  }
  [[nodiscard]] std::vector<std::string_view> views() const { return {cells.begin(), cells.end()}; }
};

/// Of the lines that are neither comments nor empty.
std::vector<SampleRow> sample_rows(const std::vector<std::string_view>& lines, char separator,
                                   const CommentMarks& comments);

/// The commonest number of cells; of equals, the one that comes last.
std::size_t usual_width(std::span<const SampleRow> rows);

char find_edge_separator(const std::vector<std::string_view>& sample, const CommentMarks& comments);

}  // namespace pmgpu::detail
