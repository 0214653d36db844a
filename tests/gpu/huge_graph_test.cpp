#include <algorithm>
#include <cstdlib>

#include <pmgpu/components.hpp>
#include <pmgpu/pagerank.hpp>
#include <pmgpu/sssp.hpp>

#include "bench/kernels/graph_checks.hpp"
#include "support/graph/graphs.hpp"

namespace pmgpu::test {
namespace {

class HugeGraphGpuTest : public testing::Test {
  void SetUp() override {
    if (std::getenv("PMGPU_TEST_HUGE") == nullptr) GTEST_SKIP() << "PMGPU_TEST_HUGE is not set";
    require_gpu();
  }
};

TEST_F(HugeGraphGpuTest, MoreArcsThan32BitsCount) {
  const GenerateOptions model{.model = GraphModel::urand, .scale = 24, .edge_factor = 136};
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  Transaction tx = ns.begin();
  generate_graph(tx, "g", model);
  tx.commit();
  const Graph graph(ns, "g");
  EXPECT_GT(graph.edges(), std::uint64_t{1} << 32U);

  const RunOptions options{.on = On::gpu, .access = {.gpu_memory = 2_GiB}};
  const auto checks = bench::checks_on_gpu(EdgeModel(model));
  Bfs bfs(graph, options);
  EXPECT_EQ(bfs.run(1).reached, graph.vertices());
  EXPECT_TRUE(checks->are_shortest(bfs.depths(), 1, {}));

  Sssp sssp(graph, options);
  sssp.run(1);
  EXPECT_TRUE(std::ranges::equal(sssp.distances(), bfs.depths()));

  Components components(graph, options);
  components.run();
  EXPECT_TRUE(checks->are_components(components.labels()));

  PageRank pagerank(graph, options);
  pagerank.run({.iterations = 1});
  const std::vector<double> before = pagerank.scores();
  pagerank.run({.iterations = 2});
  EXPECT_TRUE(bench::is_next_ranking(graph, PageRankOptions{}.damping, before, pagerank.scores()));
}

}  // namespace
}  // namespace pmgpu::test
