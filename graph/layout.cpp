#include "graph/layout.hpp"

#include <bit>
#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

std::string name_for(Lists side, std::string_view part) {
  if (side == kLightLists) return fmt::format("light.{}", part);
  if (side == Lists::weighted) return fmt::format("weighted.{}", part);
  return fmt::format("{}.{}", side == Lists::out ? "out" : "in", part);
}

}  // namespace

std::string member::lists(Lists side) { return name_for(side, "lists"); }
std::string member::offsets(Lists side) { return name_for(side, "offsets"); }
std::string member::degrees(Lists side) {
  return name_for(side == Lists::in ? side : Lists::out, "degrees");
}

Lists stored_side(const Graph& graph, Lists side) {
  if (side == kLightLists && light_limit(graph) > 0) return side;
  if (side == kLightLists) side = Lists::weighted;
  const bool stored = side == Lists::in ? graph.directed() : graph.weighted();
  return stored ? side : Lists::out;
}

unsigned weight_bytes(const Graph& graph, Lists side) {
  if (stored_side(graph, side) != Lists::weighted) return 0;
  const std::int64_t bytes = number_attribute(graph.group(), attribute::kWeightBytes);
  require_well_formed(bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8, graph.group(),
                      attribute::kWeightBytes);
  return static_cast<unsigned>(bytes);
}

Vertex list_owners(const Graph& graph, Lists side) {
  if (stored_side(graph, side) != kLightLists) return connected_vertices(graph);
  const std::uint64_t hubs = graph.group().array(member::offsets(side)).size() - 1;
  require_well_formed(hubs <= connected_vertices(graph), graph.group(), member::offsets(side));
  return static_cast<Vertex>(hubs);
}

double light_limit(const Graph& graph) {
  if (!graph.group().attributes().contains(attribute::kLightLimit)) return 0;
  const auto limit = std::bit_cast<double>(number_attribute(graph.group(), attribute::kLightLimit));
  require_well_formed(limit > 0 && std::isfinite(limit) && graph.weighted() && !graph.directed(),
                      graph.group(), attribute::kLightLimit);
  return limit;
}

void require_vertex_count(std::uint64_t vertices) {
  if (vertices <= kMostVertices) return;
  fail(Errc::invalid_argument, "the graph has more than the limit of {} vertices", kMostVertices);
}

void require_well_formed(bool condition, const Group& graph, std::string_view part) {
  if (condition) return;
  fail(Errc::damaged, "graph {} is malformed in its {}; store it again", quote(graph.name()), part);
}

std::int64_t number_attribute(const Group& graph, const char* key) {
  const auto found = graph.attributes().find(key);
  require_well_formed(found != graph.attributes().end(), graph, key);
  const char* const end = found->second.data() + found->second.size();
  std::int64_t number = 0;
  const auto parsed = std::from_chars(found->second.data(), end, number);
  require_well_formed(parsed.ec == std::errc{} && parsed.ptr == end, graph, key);
  return number;
}

Vertex connected_vertices(const Graph& graph) {
  const auto count =
      static_cast<std::uint64_t>(number_attribute(graph.group(), attribute::kConnected));
  require_well_formed(count <= graph.vertices(), graph.group(), attribute::kConnected);
  return static_cast<Vertex>(count);
}

}  // namespace pmgpu::detail
