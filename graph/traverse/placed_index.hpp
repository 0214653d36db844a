#pragma once

#include <pmgpu/graph.hpp>

#include "access/processor/arena.hpp"
#include "access/processor/cached_memory.hpp"
#include "graph/layout.hpp"
#include "graph/traverse/operators.hpp"

namespace pmgpu::detail {

struct FindFallingOffsets : OnAll {
  ListIndex index;

  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    return {.chosen = index.offsets[v] > index.offsets[v + 1]};
  }
};

struct FindOwnersAndHubs : OnAll {
  ListIndex index;
  std::uint64_t long_list;
  Vertex* hubs;

  PMGPU_HOST_DEVICE StepResult operator()(Vertex v) const {
    const std::uint64_t end = ceil_div(index.offsets[v + 1], kBlockBytes);
    for (std::uint64_t block = ceil_div(index.offsets[v], kBlockBytes); block < end; ++block)
      index.block_owners[block] = v;
    const bool next_is_long = v + 1 < index.owners && index.list_bytes(v + 1) > long_list;
    if (index.list_bytes(v) > long_list && !next_is_long) relaxed::raise(*hubs, v + 1);
    return {};
  }
};

/// The index of one side of a graph, in a processor's memory. Offsets that could lead a traversal
/// out of the lists are refused, with or without verification.
class PlacedIndex {
 public:
  [[nodiscard]] static std::uint64_t bytes_for(const Graph& graph, Lists side);

  /// The processor outlives it.
  template <class Operators>
  PlacedIndex(Processor& processor, const Operators& operators, const Graph& graph, Lists side)
      : memory_(processor, graph.group().array(member::offsets(side)), "index") {
    Vertex* hubs = nullptr;
    const Arena arena = plan(graph, side, index_, hubs);
    memory_.reuse_or_fill(arena.bytes(), "the per-vertex state", [&](std::byte* target) {
      arena.lay_out(target);
      place_offsets(processor, graph, side);
      const Tally falling = operators.scan(index_.owners, FindFallingOffsets{{}, index_});
      require_well_formed(falling.chosen == 0, graph.group(), member::offsets(side));
      place(processor, hubs, Vertex{0});
      operators.scan(index_.owners,
                     FindOwnersAndHubs{{}, index_, Operators::kLongestLoneList, hubs});
    });
    arena.lay_out(memory_.data());
    hubs_ = fetch(processor, hubs);
  }

  [[nodiscard]] const ListIndex& index() const { return index_; }
  /// The vertex from which on one thread may read any list alone.
  [[nodiscard]] Vertex hubs() const { return hubs_; }

 private:
  /// The count of hubs lies with the index, so that it is kept with it.
  static Arena plan(const Graph& graph, Lists side, ListIndex& index, Vertex*& hubs);
  /// Also checks the first and the last, and ends the owners.
  void place_offsets(Processor& processor, const Graph& graph, Lists side) const;

  CachedMemory memory_;
  ListIndex index_;
  Vertex hubs_ = 0;
};

}  // namespace pmgpu::detail
