#pragma once

#include "formats/graphs/edge_list/comment_marks.hpp"
#include "formats/text/sample.hpp"

namespace pmgpu::detail {

/// Of an edge list's first lines, without the comments, and with NetworkX's values simplified.
Sample sample_edges(std::span<const std::string_view> lines, char separator,
                    const CommentMarks& comments);

char find_edge_separator(std::span<const std::string_view> lines, const CommentMarks& comments);

}  // namespace pmgpu::detail
