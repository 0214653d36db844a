#include <algorithm>

#include <pmgpu/components.hpp>

#include "support/graph/references.hpp"

namespace pmgpu::test {
namespace {

class ComponentsTest : public RouteTest {
 protected:
  /// Returns the memory used.
  std::uint64_t expect_labels(const Graph& graph, const std::vector<VertexId>& expected) {
    std::map<VertexId, std::uint64_t> sizes;
    std::uint64_t largest = 0;
    for (const VertexId label : expected) largest = std::max(largest, ++sizes[label]);
    Components components(graph, options_);
    expect_route(components);
    for (int run = 0; run < 2; ++run) {
      const ComponentsSummary summary = components.run();
      EXPECT_EQ(components.labels(), expected);
      EXPECT_EQ(summary.components, sizes.size());
      EXPECT_EQ(summary.largest, largest);
    }
    return components.memory_used();
  }
  void expect_reference(const PlainGraph& plain) {
    expect_labels(plain.store(ns_), reference_labels(plain.adjacency()));
  }
};
ON_ALL_ROUTES(ComponentsTest);

TEST_P(ComponentsTest, MatchesTheReferenceOnRandomGraphs) {
  for (int round = 0; round < 30; ++round) {
    SCOPED_TRACE(round);
    const std::uint64_t vertices = 1 + (random_() % (round % 4 == 0 ? 5000 : 100));
    expect_reference(random_graph(random_, vertices, 1 + (random_() % (vertices * 2))));
  }
}

// Neither end of a bridge has the other among its first neighbours.
TEST_P(ComponentsTest, CliquesThatOnlyTheirLastArcsJoin) {
  for (const bool directed : {true, false}) {
    PlainGraph graph{.directed = directed};
    for (VertexId first = 0; first < 1000; first += 10) {
      for (VertexId pair = 0; pair < 81; ++pair) graph.add(first + (pair / 9), first + (pair % 9));
      for (VertexId member = 0; member < 4; ++member) graph.add(first + member, first + 9);
      if (first % 70 == 0) continue;
      first % 20 == 0 ? graph.add(first - 1, first + 9) : graph.add(first + 9, first - 1);
    }
    expect_reference(graph);
  }
}

TEST_P(ComponentsTest, TheLargestNeedNotHoldTheHub) {
  for (const bool directed : {true, false}) {
    PlainGraph graph = star_graph(35'000, directed);
    std::vector<VertexId> path(40'000);
    for (std::size_t i = 0; i < path.size(); ++i) path[i] = -1 - static_cast<VertexId>(i);
    std::ranges::shuffle(path, random_);
    for (std::size_t i = 1; i < path.size(); ++i) graph.add(path[i - 1], path[i]);
    expect_reference(graph);
  }
}

TEST_P(ComponentsTest, GraphsWithNoEdges) {
  expect_reference({});
  expect_reference({.lone_vertices = {3, 4}});
  expect_reference({.lone_vertices = {3}, .sources = {7, 9}, .targets = {7, 9}});
}

TEST_P(ComponentsTest, TheGiantComponentReadsNoLists) {
  PlainGraph plain = random_graph(random_, 2000, 60'000);
  plain.directed = false;
  const Graph graph = plain.store(ns_);
  EXPECT_LT(Components(graph, options_).run().bytes_read,
            graph.group().array("out.lists").bytes() / 10);
}

TEST_P(ComponentsTest, ASmallerBudgetCachesLessUntilTheVertexStateNoLongerFits) {
  const PlainGraph plain = random_graph(random_, 9000, 12'000);
  const Graph graph = plain.store(ns_);
  const std::vector<VertexId> expected = reference_labels(plain.adjacency());
  squeeze_budget([&] { return expect_labels(graph, expected); });
}

}  // namespace
}  // namespace pmgpu::test
