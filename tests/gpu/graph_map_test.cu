#include <cstring>

#include "support/gpu/device_bytes.hpp"
#include "support/graph/walks.hpp"

namespace pmgpu::test {
namespace {

__global__ void walk_kernel(GraphRef graph, WalkedArc* arcs, unsigned room, unsigned* count) {
  walk_share(graph, {threadIdx.x, blockDim.x}, [&](const WalkedArc& arc) {
    const unsigned at = atomicAdd(count, 1);
    if (at < room) arcs[at] = arc;
  });
}

class GpuGraphMapTest : public RouteTest {};
INSTANTIATE_TEST_SUITE_P(Routes, GpuGraphMapTest, testing::ValuesIn(routes_on(On::gpu)), name_of);

TEST_P(GpuGraphMapTest, AWarpSharesEachList) {
  expect_walks_match(ns_, options_, [](GraphRef graph, std::uint64_t room) {
    const DeviceBytes arcs(Bytes(room * sizeof(WalkedArc)));
    const DeviceBytes count(Bytes(sizeof(unsigned)));
    walk_kernel<<<1, 32>>>(graph, reinterpret_cast<WalkedArc*>(arcs.data()),
                           static_cast<unsigned>(room), reinterpret_cast<unsigned*>(count.data()));
    unsigned walked = 0;
    std::memcpy(&walked, count.to_host().data(), sizeof walked);
    EXPECT_EQ(walked, room);
    std::vector<WalkedArc> found(room);
    std::memcpy(found.data(), arcs.to_host().data(), room * sizeof(WalkedArc));
    return found;
  });
}

}  // namespace
}  // namespace pmgpu::test
