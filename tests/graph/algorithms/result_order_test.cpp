// Results in the order of the ids, by a pretend GPU and by the host.

#include "graph/algorithms/result_order.hpp"

#include <numeric>

#include "graph/layout.hpp"
#include "graph/vertex_lookup.hpp"
#include "support/access/pretend_gpu.hpp"
#include "support/graph/graphs.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class ResultOrderTest : public testing::Test {
 protected:
  static Tally scan(const std::shared_ptr<Processor>& gpu, Vertex count, const ResultStep& step) {
    ++scans;
    return cpu_engines().scan_ranks(gpu, count, step);
  }

  /// As a vector and into a buffer, which must agree.
  template <class Kind>
  auto order(const Found<Kind>& found, const std::shared_ptr<Processor>& processor) {
    scans = 0;
    const ResultOrder<Kind> results(processor, graph_, scan, found);
    std::vector<typename Kind::Result> buffer(graph_.vertices(), 77);
    results.copy_into(buffer);
    EXPECT_EQ(buffer, results.to_vector());
    EXPECT_EQ(processor->own_budget().used(), 0U);
    return buffer;
  }

  template <class Kind>
  void expect_everywhere(const Found<Kind>& found,
                         const std::vector<typename Kind::Result>& expected) {
    EXPECT_EQ(order(found, std::make_shared<PretendGpu>()), expected);
    EXPECT_EQ(scans > 0, found.count > 0);
    EXPECT_EQ(order(found, std::make_shared<PretendGpu>(AccessOptions{.gpu_memory = 1})), expected);
    EXPECT_EQ(scans, 0U);
    EXPECT_EQ(order(found, std::make_shared<CpuProcessor>(AccessOptions{})), expected);
    EXPECT_EQ(scans, 0U);
  }

  static inline unsigned scans = 0;
  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
  std::mt19937_64 random_{3};
  Graph graph_ = random_graph(random_, 3000, 2000).store(ns_);
};

TEST_F(ResultOrderTest, IsolatedVerticesGetTheirOwnResultAndAnIsolatedSourceZero) {
  const std::vector<Vertex> positions = read_positions(graph_, Verify::yes);
  const Vertex connected = connected_vertices(graph_);
  ASSERT_LT(connected, graph_.vertices());
  std::vector<std::uint32_t> depths(connected);
  std::iota(depths.begin(), depths.end(), 10);
  for (const auto [count, source] : {std::array{connected, 0U}, {0U, connected}}) {
    std::vector<std::uint32_t> expected(positions.size(), 5);
    for (std::size_t rank = 0; rank < positions.size(); ++rank) {
      if (positions[rank] == source) expected[rank] = 0;
      if (positions[rank] < count) expected[rank] = depths[positions[rank]];
    }
    expect_everywhere<Depths>({depths.data(), count, 5, source}, expected);
  }
}

TEST_F(ResultOrderTest, ALabelIsTheSmallestIdWhetherIdsAreStoredOrCountUp) {
  PlainGraph counting{.lone_vertices = {-41, 60}};
  for (VertexId v = -40; v < 59; ++v) counting.add(v, v + 1);
  for (const Graph& graph : {graph_, counting.store(ns_, "counting")}) {
    graph_ = graph;
    ASSERT_EQ(graph.group().contains(member::kIds), graph.name() == "g");
    const std::vector<Vertex> positions = read_positions(graph, Verify::yes);
    const Vertex connected = connected_vertices(graph);
    std::vector<Vertex> roots(connected);
    for (Vertex& root : roots) root = static_cast<Vertex>(random_() % 30);
    std::vector<VertexId> expected = graph.ids();
    std::map<Vertex, VertexId> smallest;
    for (std::size_t rank = 0; rank < positions.size(); ++rank) {
      if (positions[rank] < connected)
        expected[rank] = smallest.emplace(roots[positions[rank]], expected[rank]).first->second;
    }
    expect_everywhere<Roots>({roots.data(), connected, connected}, expected);
  }
}

TEST_F(ResultOrderTest, AContextKeepsPositionsAndIdsUntilTheTrustRunsOut) {
  const auto let_pass = clock_of(ns_);
  const std::vector<Vertex> roots(connected_vertices(graph_));
  const Found<Roots> found{roots.data(), connected_vertices(graph_), connected_vertices(graph_)};
  for (const std::string_view name : {member::kPositions, member::kIds}) {
    const Context context;
    const auto labels = [&] { return order(found, std::make_shared<PretendGpu>(context)); };
    const std::vector<VertexId> first = labels();
    const ArrayRecord record = record_of(graph_.group().array(name));
    ruin(medium_, record);
    EXPECT_EQ(labels(), first);
    let_pass(61);
    EXPECT_FAILS(damaged, name, labels());
    ruin(medium_, record);
  }
}

TEST_F(ResultOrderTest, TheHostTakesOverWhenTheGpuRefusesMemory) {
  struct Full : CpuProcessor {
    using CpuProcessor::CpuProcessor;
    [[nodiscard]] bool is_gpu() const override { return true; }
    Address allocate_uncharged(std::uint64_t bytes, std::string_view purpose) override {
      if (grants-- <= 0) throw Error(Errc::over_budget, "the GPU is full");
      return CpuProcessor::allocate_uncharged(bytes, purpose);
    }
    int grants = 0;
  };
  const std::vector<Vertex> roots(connected_vertices(graph_));
  const Found<Roots> found{roots.data(), connected_vertices(graph_), connected_vertices(graph_)};
  const std::vector<VertexId> expected = order(found, std::make_shared<PretendGpu>());
  for (int grants = 0; grants < 8; ++grants) {
    const auto gpu = std::make_shared<Full>(AccessOptions{});
    gpu->grants = grants;
    EXPECT_EQ(order(found, gpu), expected) << grants;
  }
}

TEST_F(ResultOrderTest, ABufferOfAnotherSizeIsRefused) {
  Bfs bfs(graph_, {.on = On::cpu});
  std::vector<std::uint32_t> depths(graph_.vertices() + 1);
  EXPECT_FAILS(invalid_argument, "until a run has finished", bfs.depths_into(depths));
  bfs.run(graph_.ids()[0]);
  EXPECT_FAILS(invalid_argument, "the buffer holds", bfs.depths_into(depths));
  depths.pop_back();
  bfs.depths_into(depths);
  EXPECT_EQ(depths, bfs.depths());
}

}  // namespace
}  // namespace pmgpu::test
