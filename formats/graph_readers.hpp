#pragma once

// Each reads all of its input. docs/graph-files.md describes the formats.

#include <filesystem>

#include "formats/graph_input.hpp"

namespace pmgpu::detail {

struct NameDialect;

/// An edge on each line: two integer ids, perhaps a weight, perhaps more. A title and a header may
/// come first; after the first edge, any line that is not an edge or a comment is an error.
void read_numbered_edges(GraphInput& input);
/// The same with names.
void read_named_edges(GraphInput& input, const NameDialect& dialect);
/// An edge list whose second comment may give its size.
void read_konect(GraphInput& input);
void read_matrix_market(GraphInput& input);
void read_dimacs(GraphInput& input);
void read_metis(GraphInput& input);
/// Each line has a vertex and then its neighbours.
void read_adjacency(GraphInput& input);

/// The first field of each line, after a header if there is one. Read the edges first.
void read_vertex_list(const std::filesystem::path& file, GraphInput& input);

}  // namespace pmgpu::detail
