#include "bench/kernels.hpp"
#include "support/graphs.hpp"

namespace pmgpu::test {
namespace {

class GpuDepthCheck : public testing::Test {
  void SetUp() override { require_gpu(); }
};

TEST_F(GpuDepthCheck, AcceptsTheRightDepthsAndNoOthers) {
  const EdgeModel model({.model = GraphModel::urand, .scale = 8, .edge_factor = 1});
  PlainGraph plain{.directed = false};
  for (VertexId id = 0; id < 256; ++id) {
    plain.lone_vertices.push_back(id);
    plain.add(source_of(model.edge(id)), target_of(model.edge(id)));
  }
  const auto source = static_cast<Vertex>(plain.sources[0]);
  const std::vector<std::uint32_t> right = reference_depths(plain.adjacency(), source);
  EXPECT_TRUE(bench::depths_are_right(model, right, source));
  for (std::size_t id = 0; id < right.size(); id += 8) {
    for (const std::uint32_t depth : {right[id] + 1, right[id] - 1, Bfs::kUnreached}) {
      std::vector<std::uint32_t> changed = right;
      changed[id] = depth;
      EXPECT_EQ(bench::depths_are_right(model, changed, source), changed == right);
    }
  }
}

}  // namespace
}  // namespace pmgpu::test
