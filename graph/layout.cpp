#include "graph/layout.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace pmgpu::detail {
namespace {

std::string name_for(Direction direction, std::string_view part) {
  return fmt::format("{}.{}", direction == Direction::out ? "out" : "in", part);
}

VertexId id_of(const Graph& graph, std::uint64_t rank, Verify verify) {
  const Group& group = graph.group();
  if (!group.contains(member::kIds)) {
    return static_cast<VertexId>(number_attribute(group, attribute::kFirstId) + rank);
  }
  VertexId id = 0;
  group.array(member::kIds).read(rank, std::span(&id, 1), verify);
  return id;
}

/// The index and value of the first element that no other is `better` than, in fixed memory.
template <class Better>
std::pair<std::uint64_t, std::uint32_t> find_best(const Array& array, const Better& better) {
  constexpr std::uint64_t kStep = 1U << 22U;
  std::pair<std::uint64_t, std::uint32_t> best;
  std::vector<std::uint32_t> step;
  for (std::uint64_t at = 0; at < array.size(); at += kStep) {
    step.resize(std::min(kStep, array.size() - at));
    array.read<std::uint32_t>(at, step);
    const auto found = std::min_element(step.begin(), step.end(), better);
    if (at == 0 || better(*found, best.second)) best = {at + (found - step.begin()), *found};
  }
  return best;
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
  const auto id_at = [&](std::uint64_t rank) { return id_of(graph, rank, verify); };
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

std::optional<Hub> find_hub(const Graph& graph) {
  if (graph.edges() == 0) return std::nullopt;
  const auto hub = find_best(graph.group().array(member::degrees(Direction::out)), std::greater{});
  const auto is_the_hub = [&](Vertex a, Vertex b) { return a == hub.first && b != hub.first; };
  const std::uint64_t rank = find_best(graph.group().array(member::kPositions), is_the_hub).first;
  return Hub{id_of(graph, rank, Verify::yes), hub.second};
}

}  // namespace pmgpu::detail
