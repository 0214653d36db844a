#include <cmath>
#include <csignal>

#include <pmgpu/pagerank.hpp>

#include "support/graph/references.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

std::vector<double> scores_after(const Graph& graph, const PageRankOptions& options) {
  PageRank pagerank(graph, {.on = On::cpu});
  pagerank.run(options);
  return pagerank.scores();
}

class PageRankTest : public RouteTest {
 protected:
  void expect_reference(const PlainGraph& plain, double damping, unsigned iterations) {
    const Graph graph = plain.store(ns_);
    const PageRankOptions options{.damping = damping, .iterations = iterations};
    PageRank pagerank(graph, options_);
    expect_route(pagerank);
    pagerank.run({.iterations = 1});  // which must leave nothing behind
    EXPECT_EQ(pagerank.run(options).iterations, iterations);
    const std::vector<double> scores = pagerank.scores();
    const std::vector<double> expected = reference_scores(plain.adjacency(), damping, iterations);
    ASSERT_EQ(scores.size(), expected.size());
    for (std::size_t i = 0; i < scores.size(); ++i) {
      ASSERT_NEAR(scores[i], expected[i], 1e-10 * expected[i]) << i;
    }
    EXPECT_EQ(scores, scores_after(graph, options));
  }
};
ON_ALL_ROUTES(PageRankTest);

TEST_P(PageRankTest, MatchesTheReferenceOnRandomGraphs) {
  for (unsigned round = 0; round < 16; ++round) {
    SCOPED_TRACE(round);
    const std::uint64_t vertices = 1 + (random_() % (round % 4 == 0 ? 2000 : 100));
    const PlainGraph graph = random_graph(random_, vertices, 1 + (random_() % (vertices * 8)));
    expect_reference(graph, round % 3 == 0 ? 0.85 : (round - 1) / 14.5, round % 7);
  }
}

TEST_P(PageRankTest, OneHugeHubAndALongPath) {
  for (const bool directed : {true, false}) expect_reference(star_graph(40'000, directed), 0.85, 2);
  expect_reference(grid_graph(1500, 1), 0.85, 20);
}

TEST_P(PageRankTest, GraphsWithNoEdges) {
  expect_reference({}, 0.85, 3);
  expect_reference({.lone_vertices = {3, 4}}, 0.85, 3);
  expect_reference({.lone_vertices = {3}, .sources = {7}, .targets = {7}}, 0.85, 3);
}

TEST_P(PageRankTest, StopsAtTheFirstIterationWithinTheTolerance) {
  const PlainGraph plain = random_graph(random_, 300, 900);
  PageRank pagerank(plain.store(ns_), options_);
  const PageRankSummary summary = pagerank.run({.tolerance = 1e-7});
  const auto change_by = [adjacency = plain.adjacency()](unsigned iteration) {
    const std::vector<double> before = reference_scores(adjacency, 0.85, iteration - 1);
    const std::vector<double> after = reference_scores(adjacency, 0.85, iteration);
    double change = 0;
    for (std::size_t i = 0; i < after.size(); ++i) change += std::abs(after[i] - before[i]);
    return change;
  };
  EXPECT_NEAR(summary.change, change_by(summary.iterations), 1e-13);
  EXPECT_LT(summary.change, 1e-7);
  EXPECT_GE(change_by(summary.iterations - 1), 1e-7);
  EXPECT_FAILS(invalid_argument, "damping", pagerank.run({.damping = 1}));
  EXPECT_FAILS(invalid_argument, "tolerance", pagerank.run({.tolerance = 0}));
}

TEST_P(PageRankTest, ASmallerBudgetCachesLessUntilTheVertexStateNoLongerFits) {
  const Graph graph = random_graph(random_, 2000, 100'000).store(ns_);
  const std::vector<double> expected = scores_after(graph, {.iterations = 3});
  squeeze_budget([&] {
    PageRank pagerank(graph, options_);
    pagerank.run({.iterations = 3});
    EXPECT_EQ(pagerank.scores(), expected);
    return pagerank.memory_used();
  });
}

TEST_P(PageRankTest, GoesOnFromACheckpointOfEitherProcessor) {
  const Graph graph = random_graph(random_, 2000, 9000).store(ns_);
  PageRank(graph, {.on = On::cpu}).run({.iterations = 3}, ns_, "c");
  PageRank pagerank(graph, options_);
  for (const auto& [from, to] : {std::pair{3U, 7U}, {7U, 7U}, {7U, 9U}}) {
    EXPECT_EQ(pagerank.run({.iterations = to}, ns_, "c").resumed_from, from);
    EXPECT_EQ(pagerank.scores(), scores_after(graph, {.iterations = to}));
  }
}

class PageRankCheckpoint : public testing::Test {
 protected:
  PageRankCheckpoint() {
    Namespace ns = medium_.create();
    random_graph(random_, 3000, 20'000).store(ns);
  }

  PageRankSummary run(const PageRankOptions& options, std::string_view name = "c") {
    Namespace ns = medium_.open(Mode::write);
    PageRank pagerank(Graph(ns, "g"), {.on = On::cpu});
    const PageRankSummary summary = pagerank.run(options, ns, name);
    scores_ = pagerank.scores();
    return summary;
  }

  TestMedium medium_{MediumKind::file};
  std::mt19937_64 random_{5};
  std::vector<double> scores_;
};

TEST_F(PageRankCheckpoint, AKilledRunResumesToTheSameBits) {
  for (const std::uint64_t last : {1, 4, 11}) {
    const auto die = [&](auto, std::uint64_t done, auto) {
      if (done >= last) static_cast<void>(raise(SIGKILL));
    };
    EXPECT_EQ(wait_for(start_child([&] { return run({.progress = die}).iterations > 0; })),
              -SIGKILL);
  }
  const PageRankSummary summary = run({});
  EXPECT_GE(summary.resumed_from, 3U);
  EXPECT_LE(summary.resumed_from, 11U);
  EXPECT_EQ(scores_, scores_after(Graph(medium_.open(), "g"), {}));
  EXPECT_TRUE(medium_.open().check().ok());
}

TEST_F(PageRankCheckpoint, ADamagedOneIsNotResumedFrom) {
  run({.iterations = 5});
  ruin(medium_, record_of(medium_.open().group("c").array("scores")));
  EXPECT_FAILS(damaged, "remove 'c', and PageRank starts over", run({.iterations = 9}));
}

TEST_F(PageRankCheckpoint, OneThatDoesNotFitTheRunIsRefusedAndKept) {
  run({.iterations = 5});
  const std::string before = read_file(medium_.path());
  EXPECT_FAILS(invalid_argument, "damping 0.85", run({.damping = 0.5}));
  EXPECT_FAILS(invalid_argument, "holds 5 iterations", run({.iterations = 4}));
  EXPECT_FAILS(wrong_type, "of kind 'graph'", run({}, "g"));
  EXPECT_TRUE(read_file(medium_.path()) == before);

  Namespace ns = medium_.open(Mode::write);
  const auto rank = [&](const PlainGraph& plain) {
    return PageRank(plain.store(ns), {.on = On::cpu}).run({}, ns, "d");
  };
  rank({.sources = {1, 2, 3}, .targets = {2, 3, 1}});
  EXPECT_FAILS(invalid_argument, "another graph",
               rank({.sources = {2, 3, 1}, .targets = {1, 2, 3}}));
}

}  // namespace
}  // namespace pmgpu::test
