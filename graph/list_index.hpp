#pragma once

#include <pmgpu/graph.hpp>

#include "access/processor.hpp"
#include "graph/layout.hpp"
#include "graph/operators.hpp"

namespace pmgpu::detail {

/// Fills `index`, whose memory the caller has allocated. Offsets that could lead a traversal out of
/// the lists are refused, with or without verification.
void load_list_index(Processor& processor, const Graph& graph, Direction direction,
                     const ListIndex& index);

}  // namespace pmgpu::detail
