#include "graph/layout.hpp"

#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

std::string name_for(Direction direction, std::string_view part) {
  return fmt::format("{}.{}", direction == Direction::out ? "out" : "in", part);
}

}  // namespace

std::string member::lists(Direction direction) { return name_for(direction, "lists"); }
std::string member::offsets(Direction direction) { return name_for(direction, "offsets"); }
std::string member::degrees(Direction direction) { return name_for(direction, "degrees"); }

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

std::uint64_t rank_of(const Graph& graph, VertexId id, Verify verify) {
  const Group& group = graph.group();
  const auto id_at = [&](std::uint64_t rank) {
    VertexId found = 0;
    if (group.contains(member::kIds)) {
      group.array(member::kIds).read(rank, std::span(&found, 1), verify);
      return found;
    }
    return static_cast<VertexId>(number_attribute(group, attribute::kFirstId) + rank);
  };
  if (graph.vertices() == 0) {
    fail(Errc::not_found, "graph {} has no vertex {}: it is empty", quote(graph.name()), id);
  }
  std::uint64_t low = 0;
  for (std::uint64_t high = graph.vertices() - 1; low < high;) {
    const std::uint64_t middle = low + ((high - low) / 2);
    if (id_at(middle) < id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (id_at(low) == id) return low;
  fail(Errc::not_found, "graph {} has no vertex {}; its ids lie from {} to {}, and one is {}",
       quote(graph.name()), id, id_at(0), id_at(graph.vertices() - 1), id_at(low));
}

}  // namespace pmgpu::detail
