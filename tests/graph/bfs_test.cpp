#include <algorithm>

#include "support/graphs.hpp"

namespace pmgpu::test {
namespace {

class BfsTest : public RouteTest {
 protected:
  /// Returns the last search's summary.
  BfsSummary expect_reference(const PlainGraph& plain, const std::vector<VertexId>& sources) {
    const Adjacency adjacency = plain.adjacency();
    Bfs bfs(plain.store(ns_), options_);
    EXPECT_EQ(bfs.placement().on, GetParam().on);
    EXPECT_EQ(bfs.path().path, GetParam().path);
    BfsSummary summary;
    for (const VertexId source : sources) {
      summary = bfs.run(source);
      std::vector<std::uint32_t> expected = reference_depths(adjacency, source);
      EXPECT_EQ(bfs.depths(), expected) << "from " << source;
      std::erase(expected, Bfs::kUnreached);
      EXPECT_EQ(summary.reached, expected.size());
      EXPECT_EQ(summary.max_depth, *std::max_element(expected.begin(), expected.end()));
    }
    return summary;
  }

  std::uint64_t& own_budget() {
    return GetParam().on == On::gpu ? options_.access.gpu_memory : options_.access.host_memory;
  }

  std::mt19937_64 random_{1};
};
INSTANTIATE_TEST_SUITE_P(Routes, BfsTest, testing::ValuesIn(all_routes()), name_of);

TEST_P(BfsTest, MatchesTheReferenceOnRandomGraphs) {
  for (int round = 0; round < 24; ++round) {
    SCOPED_TRACE(round);
    const std::uint64_t vertices = 1 + (random_() % (round % 4 == 0 ? 3000 : 100));
    const PlainGraph graph = random_graph(random_, vertices, 1 + (random_() % (vertices * 20)));
    expect_reference(graph, {graph.sources.front(), graph.lone_vertices[0], graph.targets.back()});
  }
}

TEST_P(BfsTest, AHubsListSpansManyBlocksAndWindows) {
  if (GetParam().on == On::gpu && GetParam().path == Path::staged)
    options_.access.host_memory = 16_KiB;
  for (const bool directed : {true, false}) {
    PlainGraph star{.directed = directed};
    for (VertexId leaf = 1; leaf <= 70'000; ++leaf)
      star.add(leaf % 9 == 0 ? leaf : 0, leaf % 9 == 0 ? 0 : leaf);
    expect_reference(star, {0, 9, 70'000});
  }
}

TEST_P(BfsTest, ListsLargerThanTheProcessorsBudget) {
  PlainGraph graph = random_graph(random_, 12'000, 700'000);
  graph.directed = false;
  if (GetParam().on == On::gpu) options_.access.gpu_memory = 1_MiB;
  expect_reference(graph, {graph.targets.back()});
  EXPECT_GT(Graph(ns_, "g").group().array("out.lists").bytes(), 512_KiB);
}

TEST_P(BfsTest, ALongPath) {
  PlainGraph path{.directed = false};
  for (VertexId v = 0; v < 1500; ++v) path.add(v, v + 1);
  EXPECT_EQ(expect_reference(path, {700, 0}).max_depth, 1500U);
}

// The first few hundred in-neighbours of these vertices are hubs that the source never reaches.
TEST_P(BfsTest, AParentDeepInAListIsFoundBottomUp) {
  PlainGraph graph;
  for (VertexId hub = 1000; hub < 4000; ++hub) {
    for (VertexId late = 1; late <= 3; ++late) {
      if (hub % (late * late * late) == 0) graph.add(hub, late);
    }
    for (VertexId next = 1; next < 4; ++next) graph.add(hub, 1000 + ((hub + next) % 3000));
  }
  for (VertexId near = 10'000; near < 40'000; ++near) {
    graph.add(0, near);
    graph.add(near, near == 39'999 ? 1 : 0);
  }
  graph.add(39'998, 2);
  graph.add(39'997, 3);
  EXPECT_EQ(expect_reference(graph, {0}).reached, 30'004U);
}

TEST_P(BfsTest, GraphsWithNoEdges) {
  EXPECT_FAILS(not_found, "it is empty", Bfs(PlainGraph{}.store(ns_), options_).run(0));
  expect_reference({.lone_vertices = {3, 4}}, {4});
  expect_reference({.sources = {7}, .targets = {7}}, {7});
}

TEST_P(BfsTest, SwitchingDirectionReadsAFractionOfTheLists) {
  PlainGraph graph = random_graph(random_, 4000, 200'000);
  graph.directed = false;
  const BfsSummary summary = expect_reference(graph, {graph.targets.back()});
  EXPECT_LT(summary.bytes_read, Graph(ns_, "g").group().array("out.lists").bytes());
}

TEST_P(BfsTest, ASmallerBudgetCachesLessUntilTheVertexStateNoLongerFits) {
  const PlainGraph plain = random_graph(random_, 3000, 40'000);
  const Graph graph = plain.store(ns_);
  const auto expected = reference_depths(plain.adjacency(), plain.sources[0]);
  int budgets = 0;
  EXPECT_TRUE(fails(Errc::over_budget, "needs", [&] {
    for (;; ++budgets) {
      Bfs bfs(graph, options_);
      bfs.run(plain.sources[0]);
      ASSERT_EQ(bfs.depths(), expected);
      ASSERT_TRUE(own_budget() == 0 || bfs.memory_used() <= own_budget());
      own_budget() = bfs.memory_used() - 1;
    }
  }));
  EXPECT_GE(budgets, 3);
}

TEST_P(BfsTest, AnUnknownSourceIsNamed) {
  Bfs bfs(PlainGraph{.sources = {5, 9}, .targets = {9, 20}}.store(ns_), options_);
  for (const VertexId source : {4, 6, 21}) EXPECT_FAILS(not_found, "from 5 to 20", bfs.run(source));
  EXPECT_FAILS(invalid_argument, "until a search has run", bfs.depths());
}

TEST_P(BfsTest, DamagedListsAreAnErrorAndHarmlessUnverified) {
  PlainGraph plain = random_graph(random_, 3000, 40'000);
  plain.directed = false;
  const Graph graph = plain.store(ns_);
  const ArrayRecord lists = record_of(graph.group().array("out.lists"));
  const Bytes noise = random_bytes(lists.bytes, 1);
  medium_.overwrite(lists.data_offset, std::as_bytes(std::span(noise)));
  EXPECT_FAILS(damaged, "'g/out.lists'", Bfs(graph, options_).run(plain.sources[0]));
  options_.access.verify = Verify::no;
  EXPECT_LE(Bfs(graph, options_).run(plain.sources[0]).reached, graph.vertices());
  medium_.flip(record_of(graph.group().array("out.offsets")).data_offset + 15);
  EXPECT_FAILS(damaged, "malformed in its out.offsets", Bfs(graph, options_));
}

}  // namespace
}  // namespace pmgpu::test
