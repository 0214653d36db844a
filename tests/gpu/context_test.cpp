#include <pmgpu/bfs.hpp>
#include <pmgpu/gpu.cuh>

#include "support/graph/graphs.hpp"

namespace pmgpu::test {
namespace {

class GpuContextTest : public testing::Test {
 protected:
  void SetUp() override { require_gpu(); }
};

TEST_F(GpuContextTest, AnAlgorithmTakesTheOptionsOfAGpuAndOutlivesIt) {
  const TestMedium medium(MediumKind::file);
  Namespace ns = medium.create();
  const Graph graph = grid_graph(200, 100).store(ns);
  Bfs bfs(graph, Gpu(0, {.path = Path::staged, .gpu_memory = 2_MiB}).context());
  EXPECT_EQ(bfs.run(0).reached, graph.vertices());
  EXPECT_EQ(bfs.placement().on, On::gpu);
  EXPECT_EQ(bfs.path().path, Path::staged);
  EXPECT_LE(bfs.memory_used(), 2_MiB);
}

}  // namespace
}  // namespace pmgpu::test
