#pragma once

#include <pmgpu/graph_map.hpp>

#include "support/graph/graphs.hpp"

namespace pmgpu::test {

struct WalkedArc {
  Position source;
  Position target;
  double weight;
};

/// What one of the threads that share each list does. `keep` takes each arc.
template <class Keep>
PMGPU_HOST_DEVICE void walk_share(GraphRef graph, ListShare share, const Keep& keep) {
  for (Position v = 0; v < graph.vertices(); ++v) {
    graph.for_each_arc(
        v, [&](Position neighbour, double weight) { keep(WalkedArc{v, neighbour, weight}); },
        share);
  }
}

/// Gives all arcs of a map that has so many.
using Walker = std::function<std::vector<WalkedArc>(GraphRef, std::uint64_t arcs)>;

/// Walks each side of a graph with a hub, isolated vertices and weights.
inline void expect_walks_match(Namespace& ns, const RunOptions& options, const Walker& walk) {
  std::mt19937_64 random(4);
  PlainGraph plain = random_graph(random, 2000, 30'000);
  plain.directed = true;
  PlainGraph reverse = plain;
  std::swap(reverse.sources, reverse.targets);
  const auto one = [] { return 1.0; };
  const std::map<Lists, Adjacency> sides{
      {Lists::in, reverse.weigh(one).adjacency()},
      {Lists::out, plain.weigh(one).adjacency()},
      {Lists::weighted,
       plain.weigh([&] { return static_cast<double>(random() % 99) / 7; }).adjacency()}};
  const Graph graph = plain.store(ns);
  const std::vector<VertexId> ids = graph.ids();
  for (const auto& [side, expected] : sides) {
    const GraphMap map(graph, side, options);
    EXPECT_EQ(map.path().path, options.access.path);
    Adjacency found;
    std::map<Position, VertexId> id_at;
    for (const Position position : map.positions()) {
      const VertexId id = ids.at(id_at.size());
      found[id_at[position] = id];
    }
    const std::vector<WalkedArc> arcs = walk(map.ref(), graph.edges());
    for (const WalkedArc& arc : arcs)
      found[id_at.at(arc.source)][id_at.at(arc.target)] = arc.weight;
    EXPECT_EQ(arcs.size(), graph.edges());
    EXPECT_TRUE(found == expected);
  }
}

}  // namespace pmgpu::test
