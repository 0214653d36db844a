#include "graph/traverse/placed_index.hpp"

#include "access/transfer/read_queue.hpp"
#include "base/trace.hpp"

namespace pmgpu::detail {

Arena PlacedIndex::plan(const Graph& graph, Lists side, ListIndex& index, Vertex*& hubs) {
  index.vertices = connected_vertices(graph);
  index.owners = list_owners(graph, side);
  const std::uint64_t list_bytes = graph.group().array(member::lists(side)).bytes();
  Arena arena;
  arena.plan(index.offsets, std::uint64_t{index.owners} + 1);
  arena.plan(index.block_owners, ceil_div(list_bytes, kBlockBytes) + 1);
  arena.plan(hubs, 1);
  return arena;
}

std::uint64_t PlacedIndex::bytes_for(const Graph& graph, Lists side) {
  ListIndex index;
  Vertex* hubs = nullptr;
  return plan(graph, side, index, hubs).bytes();
}

void PlacedIndex::place_offsets(Processor& processor, const Graph& graph, Lists side) const {
  const TraceRange trace("place a graph's index");
  const std::string name = member::offsets(side);
  const Array offsets = graph.group().array(name);
  const std::uint64_t list_bytes = graph.group().array(member::lists(side)).bytes();
  const auto require = [&](bool condition) { require_well_formed(condition, graph.group(), name); };
  require(offsets.size() == std::uint64_t{index_.owners} + 1 && list_bytes % kTileBytes == 0);
  place_all(processor, index_.offsets, offsets);
  require(fetch(processor, index_.offsets) == 0 &&
          fetch(processor, index_.offsets + index_.owners) == list_bytes);
  place(processor, index_.block_owners + ceil_div(list_bytes, kBlockBytes), index_.owners - 1);
}

}  // namespace pmgpu::detail
