#pragma once

#include <pmgpu/graph.hpp>

#include "access/processor/cached_memory.hpp"
#include "graph/layout.hpp"
#include "graph/traverse/operators.hpp"

namespace pmgpu::detail {

/// The index of one side of a graph, in a processor's memory. Offsets that could lead a traversal
/// out of the lists are refused, with or without verification.
class PlacedIndex {
 public:
  [[nodiscard]] static std::uint64_t bytes_for(const Graph& graph, Lists side);

  /// The processor outlives it, and always names the same `long_list`.
  PlacedIndex(Processor& processor, const Graph& graph, Lists side, std::uint64_t long_list);

  [[nodiscard]] const ListIndex& index() const { return index_; }
  /// The vertex from which on no list is longer than `long_list` bytes.
  [[nodiscard]] Vertex hubs() const { return hubs_; }

 private:
  CachedMemory memory_;
  ListIndex index_;
  Vertex hubs_ = 0;
};

}  // namespace pmgpu::detail
