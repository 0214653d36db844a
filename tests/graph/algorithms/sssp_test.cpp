#include <algorithm>
#include <cmath>

#include <pmgpu/sssp.hpp>

#include "support/graph/references.hpp"

namespace pmgpu::test {
namespace {

class SsspTest : public RouteTest {
 protected:
  /// Sums along a path round alike in both, so the distances are equal to the bit.
  std::uint64_t expect_reference(const Graph& graph, const Adjacency& adjacency,
                                 const std::vector<VertexId>& sources) {
    Sssp sssp(graph, options_);
    expect_route(sssp);
    for (const VertexId source : sources) {
      const SsspSummary summary = sssp.run(source);
      std::vector<double> expected = reference_distances(adjacency, source);
      EXPECT_EQ(sssp.distances(), expected) << "from " << source;
      std::erase_if(expected, [](double distance) { return std::isinf(distance); });
      EXPECT_EQ(summary.reached, expected.size());
      EXPECT_EQ(summary.max_distance, std::ranges::max(expected));
    }
    return sssp.memory_used();
  }
  void expect_reference(const PlainGraph& plain, const std::vector<VertexId>& sources) {
    expect_reference(plain.store(ns_), plain.adjacency(), sources);
  }

  /// Each width of integer, zeros, fractions, and sixty orders of magnitude.
  std::function<double()> weights(unsigned kind) {
    return [this, kind = kind % 6] {
      constexpr std::array<std::uint64_t, 6> kRanges{256, 60'000, 4'000'000'000, 2, 1000, 200};
      const auto drawn = static_cast<double>(random_() % kRanges.at(kind));
      if (kind == 4) return drawn / 7;
      return kind == 5 ? std::exp2(drawn - 100) : drawn;
    };
  }
};
ON_ALL_ROUTES(SsspTest);

TEST_P(SsspTest, MatchesTheReferenceOnRandomGraphs) {
  for (unsigned round = 0; round < 24; ++round) {
    SCOPED_TRACE(round);
    const std::uint64_t vertices = 1 + (random_() % (round < 6 ? 3000 : 100));
    PlainGraph graph = random_graph(random_, vertices, 1 + (random_() % (vertices * 10)));
    expect_reference(graph.weigh(weights(round)),
                     {graph.sources.front(), graph.lone_vertices[0], graph.targets.back()});
  }
}

TEST_P(SsspTest, OneHugeHub) {
  expect_reference(star_graph(40'000, true).weigh(weights(4)), {9});
  expect_reference(star_graph(40'000, false).weigh(weights(0)), {7});
}

TEST_P(SsspTest, ALongPathAndAGrid) {
  expect_reference(grid_graph(1500, 1).weigh(weights(5)), {700, 0});
  expect_reference(grid_graph(110, 100).weigh(weights(0)), {5050, 0});
}

TEST_P(SsspTest, AFrontierThatThinsAndSwells) {
  for (const unsigned kind : {0, 3, 5}) {
    expect_reference(beads_graph(random_, kind != 0).weigh(weights(kind)), {0, 400});
  }
}

TEST_P(SsspTest, HubsThatDeferTheirHeavyArcs) {
  PlainGraph plain = cores_graph(random_, 3, 80);
  for (const unsigned kind : {0, 1, 2, 4, 5}) {
    SCOPED_TRACE(kind);
    expect_reference(plain.weigh(weights(kind)), {0, 300, plain.targets.back()});
    EXPECT_TRUE(ns_.group("g").contains("light.lists"));
  }
  expect_reference(plain.weigh([] { return 2.5; }), {0, 300});  // none is light
  plain.weigh([] { return 1e308; });
  EXPECT_FAILS(invalid_argument, "too long for a double", Sssp(plain.store(ns_), options_).run(0));
}

TEST_P(SsspTest, AThinFrontierOvertakesThoseThatWait) {
  PlainGraph plain =
      star_graph(3000, false).weigh([&] { return static_cast<double>(200 + (random_() % 9)); });
  for (VertexId v = 3000; v < 3400; ++v) {
    plain.add(v == 3000 ? 0 : v, v + 1);
    if (v % 7 == 0) plain.add(v + 1, v - 2999);
  }
  plain.weights.resize(plain.sources.size(), 1);
  expect_reference(plain, {0, 3400});
}

TEST_P(SsspTest, WithoutWeightsEachArcCountsOne) {
  Sssp sssp(PlainGraph{.sources = {1, 2, 3, 9}, .targets = {2, 3, 3, 1}}.store(ns_), options_);
  EXPECT_FAILS(invalid_argument, "until a run has finished", sssp.distances());
  sssp.run(1);
  EXPECT_EQ(sssp.distances(), (std::vector<double>{0, 1, 2, INFINITY}));
}

TEST_P(SsspTest, GraphsWithNoEdges) {
  EXPECT_FAILS(not_found, "it is empty", Sssp(PlainGraph{}.store(ns_), options_).run(0));
  expect_reference({.lone_vertices = {3, 4}}, {4});
  expect_reference({.sources = {7}, .targets = {7}, .weights = {-0.0}}, {7});
}

TEST_P(SsspTest, NegativeWeightsAndEndlessSumsAreRefused) {
  PlainGraph graph{.sources = {1, 20, 300}, .targets = {20, 300, 1}, .weights = {1, -0.5, 2}};
  EXPECT_FAILS(invalid_argument, "negative weight, on the arc from '20' to '300'",
               Sssp(graph.store(ns_), options_));
  graph.weigh([] { return 1e308; });
  EXPECT_FAILS(invalid_argument, "too long for a double", Sssp(graph.store(ns_), options_).run(1));
}

TEST_P(SsspTest, ASmallerBudgetCachesLessUntilTheVertexStateNoLongerFits) {
  PlainGraph plain = random_graph(random_, 1500, 20'000);
  const Graph graph = plain.weigh(weights(4)).store(ns_);
  const Adjacency adjacency = plain.adjacency();
  squeeze_budget(
      [&] { return expect_reference(graph, adjacency, {plain.sources[0], plain.sources[1]}); });
}

}  // namespace
}  // namespace pmgpu::test
