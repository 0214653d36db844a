#pragma once

// A comment above the edges may name their columns, as NumPy writes it, or only speak of them.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/graph_import.hpp>

#include "formats/text/tokeniser.hpp"

namespace pmgpu::detail {

/// Whether a line of words that is no comment is a sentence, although some would name columns.
bool is_title_in_prose(Fields words);

struct Comment {
  std::uint64_t line = 0;
  std::string text;  ///< without its mark
  bool touches_mark = false;
};

/// The names, if the comment is a header for edges of `width` fields. Refuses one that could be a
/// header or prose, where that would change the edges.
std::vector<std::string> header_in_comment(const Comment& comment, char separator,
                                           std::size_t width, const GraphImportOptions& options,
                                           const LineReader& lines);

}  // namespace pmgpu::detail
