#include "support/graph/walks.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class GraphMapTest : public RouteTest {};
INSTANTIATE_TEST_SUITE_P(Routes, GraphMapTest, testing::ValuesIn(routes_on(On::cpu)), name_of);

TEST_P(GraphMapTest, SharesOfEachListMakeUpTheGraph) {
  for (const unsigned threads : {1, 3}) {
    expect_walks_match(ns_, options_, [&](GraphRef graph, std::uint64_t /*arcs*/) {
      std::vector<WalkedArc> arcs;
      std::vector<std::uint32_t> degrees(graph.vertices());
      for (unsigned rank = 0; rank < threads; ++rank) {
        walk_share(graph, {rank, threads}, [&](const WalkedArc& arc) { arcs.push_back(arc); });
      }
      for (const WalkedArc& arc : arcs) ++degrees[arc.source];
      for (Position v = 0; v < graph.vertices(); ++v) EXPECT_EQ(graph.degree(v), degrees[v]);
      return arcs;
    });
  }
}

TEST_P(GraphMapTest, HasNoListsWithoutEdgesAndRefusesDamagedOnes) {
  const GraphMap lone(PlainGraph{.lone_vertices = {5}}.store(ns_, "lone"), Lists::in, options_);
  EXPECT_EQ(lone.ref().vertices(), 1U);
  lone.ref().for_each_neighbour(0, [](Position) { ADD_FAILURE(); });

  const Graph graph = grid_graph(9, 9).store(ns_);
  ruin(medium_, record_of(graph.group().array("out.lists")));
  EXPECT_FAILS(damaged, "'g/out.lists'", GraphMap(graph, Lists::out, options_));
}

}  // namespace
}  // namespace pmgpu::test
