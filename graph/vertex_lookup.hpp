#pragma once

// From a vertex's name to its id, its rank among the ids and its position, and back.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/graph.hpp>

#include "graph/arc.hpp"

namespace pmgpu::detail {

/// Where a vertex stands in Graph::ids(); throws Errc::not_found.
std::uint64_t rank_of(const Graph& graph, VertexId id, Verify verify);
Vertex position_of(const Graph& graph, VertexId id, Verify verify);
/// Passes on runs of positions, each with its first rank, on all threads. They are checked to be in
/// range.
void for_all_positions(const Graph& graph, Verify verify,
                       const std::function<void(std::uint64_t rank, std::span<const Vertex>)>& use);
/// By rank.
std::vector<Vertex> read_positions(const Graph& graph, Verify verify);

/// What each vertex is called, by rank, in little memory.
class VertexLabels {
 public:
  explicit VertexLabels(const Graph& graph);

  /// Its name, or its id in decimal; valid until the next call.
  std::string_view operator[](std::uint64_t rank);

 private:
  std::vector<VertexId> ids_;
  std::vector<std::uint64_t> offsets_;
  std::string text_;
};

struct Hub {
  VertexId id = 0;
  std::uint32_t out_degree = 0;
};

/// A vertex with the most out-arcs, unless the graph has no arc.
std::optional<Hub> find_hub(const Graph& graph);

}  // namespace pmgpu::detail
