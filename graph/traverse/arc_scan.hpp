#pragma once

#include <functional>

#include <pmgpu/graph.hpp>

#include "graph/arc.hpp"

namespace pmgpu::detail {

using ArcUser = std::function<void(Vertex source, Vertex target, double weight)>;

/// Calls `use` for every arc in the stored order, between positions. It reads and verifies the
/// lists on this thread, in fixed memory.
void scan_arcs(const Graph& graph, Lists side, const ArcUser& use);
/// The same for Lists::weighted, with the repeats of each arc after it.
void scan_arcs_and_repeats(const Graph& graph, const ArcUser& use);

}  // namespace pmgpu::detail
