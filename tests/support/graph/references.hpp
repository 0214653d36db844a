#pragma once

// Plain serial algorithms that share no code with the product. Results are in the order of the ids.

#include "support/graph/graphs.hpp"

namespace pmgpu::test {

std::vector<std::uint32_t> reference_depths(const Adjacency& graph, VertexId source);
std::vector<double> reference_distances(const Adjacency& graph, VertexId source);
std::vector<double> reference_scores(const Adjacency& graph, double damping, unsigned iterations);
/// The smallest id in each vertex's weak component.
std::vector<VertexId> reference_labels(const Adjacency& graph);

}  // namespace pmgpu::test
