#pragma once

#include <pmgpu/graph.hpp>

#include "access/processor/processor.hpp"
#include "graph/layout.hpp"
#include "graph/traverse/operators.hpp"

namespace pmgpu::detail {

/// Fills `index`, whose memory the caller has allocated. Offsets that could lead a traversal out of
/// the lists are refused, with or without verification. Returns the vertex from which on no list is
/// longer than `long_list` bytes.
Vertex load_list_index(Processor& processor, const Graph& graph, Lists side, const ListIndex& index,
                       std::uint64_t long_list);

}  // namespace pmgpu::detail
