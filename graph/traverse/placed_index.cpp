#include "graph/traverse/placed_index.hpp"

#include <algorithm>
#include <vector>

#include "access/processor/arena.hpp"

namespace pmgpu::detail {
namespace {

/// The count of hubs lies with the index, so that it is kept with it.
Arena plan_index(const Graph& graph, Lists side, ListIndex& index, Vertex*& hubs) {
  index.vertices = connected_vertices(graph);
  index.owners = list_owners(graph, side);
  const std::uint64_t list_bytes = graph.group().array(member::lists(side)).bytes();
  Arena arena;
  arena.plan(index.offsets, std::uint64_t{index.owners} + 1);
  arena.plan(index.block_owners, ceil_div(list_bytes, kBlockBytes) + 1);
  arena.plan(hubs, 1);
  return arena;
}

/// Returns the count of hubs.
Vertex load_list_index(Processor& processor, const Graph& graph, Lists side, const ListIndex& index,
                       std::uint64_t long_list) {
  constexpr std::uint64_t kOffsetsPerStep = 1U << 19U;
  const std::string name = member::offsets(side);
  const Array offsets = graph.group().array(name);
  const std::uint64_t list_bytes = graph.group().array(member::lists(side)).bytes();
  const auto require = [&](bool condition) { require_well_formed(condition, graph.group(), name); };
  require(offsets.size() == std::uint64_t{index.owners} + 1 && list_bytes % kTileBytes == 0);

  std::vector<Vertex> owners;
  std::uint64_t owners_sent = 0;
  const auto send_owners = [&] {
    processor.upload(index.block_owners + owners_sent, std::as_bytes(std::span(owners)));
    owners_sent += owners.size();
    owners.clear();
  };
  std::vector<std::uint64_t> step;
  std::uint64_t previous = 0;
  Vertex hubs = 0;
  for (std::uint64_t at = 0; at < offsets.size(); at += kOffsetsPerStep) {
    step.resize(std::min(kOffsetsPerStep, offsets.size() - at));
    offsets.read<std::uint64_t>(at, step, processor.options().verify);
    require(step.front() >= previous && step.back() <= list_bytes && (at > 0 || step[0] == 0) &&
            std::is_sorted(step.begin(), step.end()));
    // Each offset ends the list of the vertex before it.
    for (std::uint64_t i = 0; i < step.size(); previous = step[i++]) {
      if (step[i] - previous > long_list) hubs = static_cast<Vertex>(at + i);
      while ((owners_sent + owners.size()) * kBlockBytes < step[i]) {
        owners.push_back(static_cast<Vertex>(at + i - 1));
        if (owners.size() == kOffsetsPerStep) send_owners();
      }
    }
    processor.upload(index.offsets + at, std::as_bytes(std::span(step)));
  }
  require(previous == list_bytes);
  owners.push_back(index.owners - 1);
  send_owners();
  return hubs;
}

}  // namespace

std::uint64_t PlacedIndex::bytes_for(const Graph& graph, Lists side) {
  ListIndex index;
  Vertex* hubs = nullptr;
  return plan_index(graph, side, index, hubs).bytes();
}

PlacedIndex::PlacedIndex(Processor& processor, const Graph& graph, Lists side,
                         std::uint64_t long_list)
    : memory_(processor, graph.group().array(member::offsets(side)), "index") {
  Vertex* hubs = nullptr;
  const Arena arena = plan_index(graph, side, index_, hubs);
  if (memory_.reuse(arena.bytes())) {
    arena.lay_out(memory_.data());
    hubs_ = fetch(processor, hubs);
    return;
  }
  memory_.allocate(arena.bytes(), "the per-vertex state");
  arena.lay_out(memory_.data());
  hubs_ = load_list_index(processor, graph, side, index_, long_list);
  place(processor, hubs, hubs_);
  memory_.keep();
}

}  // namespace pmgpu::detail
