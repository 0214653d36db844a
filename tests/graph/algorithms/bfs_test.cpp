#include <algorithm>

#include "support/graph/references.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class BfsTest : public RouteTest {
 protected:
  /// Returns the last search's summary.
  BfsSummary expect_reference(const PlainGraph& plain, const std::vector<VertexId>& sources) {
    const Adjacency adjacency = plain.adjacency();
    Bfs bfs(plain.store(ns_), options_);
    expect_route(bfs);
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
};
ON_ALL_ROUTES(BfsTest);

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
    expect_reference(star_graph(70'000, directed), {0, 9, 70'000});
  }
}

TEST_P(BfsTest, ListsLargerThanTheProcessorsBudget) {
  PlainGraph graph = random_graph(random_, 12'000, 700'000);
  graph.directed = false;
  if (GetParam().on == On::gpu) options_.access.gpu_memory = 1_MiB;
  expect_reference(graph, {graph.targets.back()});
  EXPECT_GT(Graph(ns_, "g").group().array("out.lists").bytes(), 512_KiB);
}

TEST_P(BfsTest, ALongPathAndAGrid) {
  EXPECT_EQ(expect_reference(grid_graph(1501, 1), {700, 0}).max_depth, 1500U);
  EXPECT_EQ(expect_reference(grid_graph(150, 140), {10'000, 0}).max_depth, 288U);
}

TEST_P(BfsTest, AFrontierThatThinsAndSwells) {
  for (const bool directed : {true, false})
    expect_reference(beads_graph(random_, directed), {0, 400, 1});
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
  squeeze_budget([&] {
    Bfs bfs(graph, options_);
    for (int run = 0; run < 3; ++run) {
      bfs.run(plain.sources[0]);
      EXPECT_EQ(bfs.depths(), expected);
    }
    return bfs.memory_used();
  });
}

TEST_P(BfsTest, AnUnknownSourceIsNamed) {
  Bfs bfs(PlainGraph{.sources = {5, 9}, .targets = {9, 20}}.store(ns_), options_);
  for (const VertexId source : {4, 6, 21}) EXPECT_FAILS(not_found, "from 5 to 20", bfs.run(source));
  EXPECT_FAILS(invalid_argument, "until a run has finished", bfs.depths());
}

TEST_P(BfsTest, DamagedListsAreAnErrorAndHarmlessUnverified) {
  PlainGraph plain = random_graph(random_, 3000, 40'000);
  plain.directed = false;
  const Graph graph = plain.store(ns_);
  const ArrayRecord lists = record_of(graph.group().array("out.lists"));
  const Bytes noise = random_bytes(lists.bytes, 1);
  for (const std::uint64_t place : {lists.data_offset, lists.parity().offset})
    medium_.overwrite(place, std::as_bytes(std::span(noise)));
  EXPECT_FAILS(damaged, "'g/out.lists'", Bfs(graph, options_).run(plain.sources[0]));
  options_.access.verify = Verify::no;
  EXPECT_LE(Bfs(graph, options_).run(plain.sources[0]).reached, graph.vertices());
  ruin(medium_, record_of(graph.group().array("out.offsets")), 15);
  EXPECT_FAILS(damaged, "malformed in its out.offsets", Bfs(graph, options_));
}

}  // namespace
}  // namespace pmgpu::test
