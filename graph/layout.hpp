#pragma once

// The members and attributes of a graph's group; docs/format.md describes them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <pmgpu/graph.hpp>

#include "graph/tile.hpp"

namespace pmgpu::detail {

inline constexpr std::uint32_t kGraphLayoutVersion = 1;
/// One less than the range of Vertex, and a multiple of a bitmap's word.
inline constexpr std::uint64_t kMostVertices = 0xFFFFFFE0U;

/// An undirected graph stores only `out`, which serves for both.
enum class Direction : std::uint8_t { out, in };

namespace member {
inline constexpr std::string_view kIds = "ids";
inline constexpr std::string_view kPositions = "positions";
inline constexpr std::string_view kWeights = "out.weights";
std::string lists(Direction direction);
std::string offsets(Direction direction);
std::string degrees(Direction direction);
}  // namespace member

namespace attribute {
inline constexpr const char* kVertices = "vertices";
inline constexpr const char* kConnected = "connected";
inline constexpr const char* kEdges = "edges";
inline constexpr const char* kDirected = "directed";
inline constexpr const char* kFirstId = "first_id";
}  // namespace attribute

/// Throws Errc::damaged unless `condition` holds.
void require_well_formed(bool condition, const Group& graph, std::string_view part);

std::int64_t number_attribute(const Group& graph, const char* key);

/// Vertices that have an edge. They come first in the stored order, and only they have lists.
Vertex connected_vertices(const Graph& graph);

/// Where a vertex stands in Graph::ids(); throws Errc::not_found.
std::uint64_t rank_of(const Graph& graph, VertexId id, Verify verify);

struct Hub {
  VertexId id = 0;
  std::uint32_t out_degree = 0;
};

/// A vertex with the most out-arcs, unless the graph has no arc.
std::optional<Hub> find_hub(const Graph& graph);

}  // namespace pmgpu::detail
