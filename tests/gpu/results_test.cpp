#include <pmgpu/bfs.hpp>
#include <pmgpu/components.hpp>

#include "support/gpu/device_bytes.hpp"
#include "support/graph/graphs.hpp"

namespace pmgpu::test {
namespace {

class GpuResultsTest : public testing::Test {
 protected:
  void SetUp() override { require_gpu(); }

  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
  Graph graph_ = grid_graph(200, 100).store(ns_);
};

TEST_F(GpuResultsTest, DepthsGoIntoGpuMemoryWhetherOrNotTheBudgetHasRoomToOrderThem) {
  Bfs twin(graph_, {.on = On::cpu});
  twin.run(7);
  const std::vector<std::uint32_t> expected = twin.depths();
  for (const std::uint64_t budget : {std::uint64_t{0}, 512_KiB}) {
    Bfs bfs(graph_, {.on = On::gpu, .access = {.gpu_memory = budget}});
    bfs.run(7);
    const DeviceBytes target(Bytes(graph_.vertices() * sizeof(std::uint32_t)));
    bfs.depths_into({reinterpret_cast<std::uint32_t*>(target.data()), graph_.vertices()});
    const Bytes found = target.to_host();
    EXPECT_TRUE(
        std::ranges::equal(std::as_bytes(std::span(found)), std::as_bytes(std::span(expected))));
  }
}

TEST_F(GpuResultsTest, SparseIdsGiveTheLabelsOfTheCpu) {
  std::mt19937_64 random(1);
  const Graph large = random_graph(random, 600'000, 500'000).store(ns_, "large");
  Components twin(large, {.on = On::cpu});
  Components components(large, {.on = On::gpu});
  twin.run();
  components.run();
  EXPECT_EQ(components.labels(), twin.labels());
}

TEST_F(GpuResultsTest, ALargeGraphIsCopiedIntoTheCacheOnceAndItsValuesComeBackThroughThePool) {
  Transaction tx = ns_.begin();
  generate_graph(tx, "large", {.model = GraphModel::urand, .scale = 23, .edge_factor = 2});
  tx.commit();
  const Graph large(ns_, "large");
  Components twin(large, {.on = On::cpu});
  twin.run();
  const Context context({.on = On::gpu});
  for (const bool is_first : {true, false}) {
    Components components(large, context);
    components.run();
    std::vector<VertexId> labels(large.vertices());
    components.labels_into(labels);
    EXPECT_TRUE(labels == twin.labels());
    EXPECT_EQ(components.path().path, Path::staged);
    EXPECT_EQ(components.counters().bytes_read > 0, is_first);
  }
}

}  // namespace
}  // namespace pmgpu::test
