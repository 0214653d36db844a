#pragma once

#include <functional>

#include <pmgpu/graph.hpp>

#include "graph/arc.hpp"

namespace pmgpu::detail {

/// Calls `use(source, target, weight)` for every arc in the stored order, between positions. It
/// reads and verifies the lists on this thread, in fixed memory.
void scan_arcs(const Graph& graph, Lists side,
               const std::function<void(Vertex source, Vertex target, double weight)>& use);

}  // namespace pmgpu::detail
