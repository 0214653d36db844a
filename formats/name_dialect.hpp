#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <pmgpu/graph_import.hpp>

#include "formats/line_reader.hpp"

namespace pmgpu::detail {

/// How an edge list with names is laid out. Numbers show that line by line; names do not.
struct NameDialect {
  char separator = 0;
  /// The lines above it that are no comments are titles, or the header.
  std::uint64_t first_edge_line = 1;
  std::vector<std::string> header;
  /// The first edge is like no other, and may be a header after all.
  bool first_edge_is_odd = false;
};

/// From the first lines, none of which it consumes. Empty if the ids are integers.
std::optional<NameDialect> find_name_dialect(const LineReader& lines,
                                             const GraphImportOptions& options);

}  // namespace pmgpu::detail
