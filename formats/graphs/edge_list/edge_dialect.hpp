#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <pmgpu/graph_import.hpp>

#include "formats/graphs/edge_list/comment_marks.hpp"
#include "formats/text/sample.hpp"

namespace pmgpu::detail {

/// How an edge list is laid out. Lines that start with two numbers show that one by one; others do
/// not.
struct EdgeDialect {
  Sample sample;
  /// Its rows below the titles and the header.
  TextRecords edges;
  IdKind ids = IdKind::text;
  char separator = 0;
  /// The lines above it that are no comments are titles, or the header.
  std::uint64_t first_edge_line = 1;
  std::vector<std::string> header;
  /// It was asked for, and so the line below it could pass for one.
  bool header_is_comment = false;
  /// A word such as NA, if only that speaks for the header, which so may be an edge after all.
  std::string null_in_header;
  /// The first edge is like no other, and may be a header after all.
  bool first_edge_is_odd = false;
};

/// From the first lines, none of which it consumes. Empty if the lines start with two integer ids.
/// `comments` learns which of its marks start names.
std::optional<EdgeDialect> find_edge_dialect(const LineReader& lines,
                                             const GraphImportOptions& options,
                                             CommentMarks& comments);

}  // namespace pmgpu::detail
