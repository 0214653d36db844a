#pragma once

// Each reads all of its input. docs/graph-files.md describes the formats.

#include "formats/graphs/graph_input.hpp"

namespace pmgpu::detail {

struct EdgeDialect;

/// An edge on each line: two integer ids, perhaps a weight, perhaps more. A title and a header may
/// come first; after the first edge, any line that is not an edge or a comment is an error.
void read_numbered_edges(GraphInput& input);
/// The same with names, or with the vertices in other columns than the first two.
void read_tabular_edges(GraphInput& input, const EdgeDialect& dialect);
/// An edge list whose first comment says if it is directed, and whose second may give its size.
void read_konect(GraphInput& input);
void read_matrix_market(GraphInput& input);
/// For a file that was called an edge list, whose size line would pass for an edge. Of one that has
/// a banner and no size, it takes only the symmetry.
bool read_if_matrix_market(GraphInput& input);
void read_dimacs(GraphInput& input);
void read_metis(GraphInput& input);
/// Each line has a vertex and then its neighbours.
void read_adjacency(GraphInput& input);

}  // namespace pmgpu::detail
