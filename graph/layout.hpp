#pragma once

// The members and attributes of a graph's group; docs/format.md describes them.

#include <cstdint>
#include <string>
#include <string_view>

#include <pmgpu/graph.hpp>

#include "graph/arc.hpp"

namespace pmgpu::detail {

inline constexpr std::uint32_t kGraphLayoutVersion = 1;
/// Of a graph with repeats, which a reader of version 1 would leave out of an export.
inline constexpr std::uint32_t kRepeatsLayoutVersion = 2;
/// One less than the range of Vertex, and a multiple of a bitmap's word.
inline constexpr std::uint64_t kMostVertices = 0xFFFFFFE0U;

/// A side that users never see: the hubs' arcs below light_limit().
inline constexpr Lists kLightLists{3};

namespace member {
inline constexpr std::string_view kIds = "ids";
inline constexpr std::string_view kNameText = "names.text";
inline constexpr std::string_view kNameOffsets = "names.offsets";
inline constexpr std::string_view kPositions = "positions";
inline constexpr std::string_view kRepeatArcs = "repeats.arcs";
inline constexpr std::string_view kRepeatWeights = "repeats.weights";
std::string lists(Lists side);
std::string offsets(Lists side);
std::string degrees(Lists side);
}  // namespace member

namespace attribute {
inline constexpr const char* kVertices = "vertices";
inline constexpr const char* kConnected = "connected";
inline constexpr const char* kEdges = "edges";
inline constexpr const char* kDirected = "directed";
inline constexpr const char* kFirstId = "first_id";
inline constexpr const char* kDigest = "digest";
inline constexpr const char* kWeightBytes = "weight_bytes";
inline constexpr const char* kWeightExponent = "weight_exponent";
inline constexpr const char* kLightLimit = "light_limit";
inline constexpr const char* kNegativeFrom = "negative_from";
inline constexpr const char* kNegativeTo = "negative_to";
}  // namespace attribute

/// The lists that serve as `side`: an undirected or unweighted graph stores fewer.
Lists stored_side(const Graph& graph, Lists side);
/// Of each weight in the lists that serve as `side`; 0 if they have none.
unsigned weight_bytes(const Graph& graph, Lists side);
/// How many vertices, from the first position on, have a list on `side`.
Vertex list_owners(const Graph& graph, Lists side);
/// 0 if the graph has no light lists.
double light_limit(const Graph& graph);

/// Throws Errc::invalid_argument past the limit.
void require_vertex_count(std::uint64_t vertices);

/// Throws Errc::damaged unless `condition` holds.
void require_well_formed(bool condition, const Group& graph, std::string_view part);

std::int64_t number_attribute(const Group& graph, const char* key);

/// Vertices that have an edge. They come first in the stored order, and only they have lists.
Vertex connected_vertices(const Graph& graph);

}  // namespace pmgpu::detail
