#include <pmgpu/graph.hpp>

#include "base/error.hpp"
#include "base/os/huge_vector.hpp"
#include "base/text.hpp"
#include "graph/layout.hpp"

namespace pmgpu {

using namespace detail;

namespace {

Group open_graph_group(const Namespace& ns, std::string_view name) {
  Group group = ns.group(name);
  if (group.kind() != Graph::kKind) {
    fail(Errc::wrong_type, "{} is a {}, not a graph", quote(name), escape(group.kind()));
  }
  if (group.layout_version() < kGraphLayoutVersion ||
      group.layout_version() > kRepeatsLayoutVersion) {
    fail(Errc::unsupported_format,
         "graph {} has layout version {}, and this pmgpu reads up to {}; upgrade it", quote(name),
         group.layout_version(), kRepeatsLayoutVersion);
  }
  return group;
}

}  // namespace

Graph::Graph(const Namespace& ns, std::string_view name)
    : group_(open_graph_group(ns, name)),
      vertices_(number_attribute(group_, attribute::kVertices)),
      edges_(number_attribute(group_, attribute::kEdges)),
      directed_(number_attribute(group_, attribute::kDirected) != 0) {
  const bool ids_fit =
      !group_.contains(member::kIds) || group_.array(member::kIds).size() == vertices_;
  require_well_formed(
      vertices_ <= kMostVertices && ids_fit && group_.array(member::kPositions).size() == vertices_,
      group_, attribute::kVertices);
}

std::uint64_t Graph::repeats() const {
  return group_.contains(member::kRepeatArcs) ? group_.array(member::kRepeatArcs).size() : 0;
}

bool Graph::weighted() const { return group_.contains(member::lists(Lists::weighted)); }
bool Graph::named() const { return group_.contains(member::kNameText); }

std::vector<VertexId> Graph::ids() const {
  if (group_.contains(member::kIds)) return group_.array(member::kIds).to_vector<VertexId>();
  const auto first = static_cast<std::uint64_t>(number_attribute(group_, attribute::kFirstId));
  auto ids = zeros_in_huge_pages<VertexId>(vertices_);
  for (std::uint64_t rank = 0; rank < vertices_; ++rank) {
    ids[rank] = static_cast<VertexId>(first + rank);
  }
  return ids;
}

}  // namespace pmgpu
