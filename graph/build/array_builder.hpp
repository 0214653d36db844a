#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include <pmgpu/graph_writer.hpp>

#include "graph/build/range_sorter.hpp"

namespace pmgpu::detail {

/// Builds a graph from arrays of edges on a GPU, which ranks the ids, counts the degrees and sorts
/// the arcs. What it cannot address is uploaded a piece at a time, for each pass. It borrows its
/// arguments, of which there is at least one edge.
class ArrayBuilder {
 public:
  /// It takes all GPU memory that it needs, or throws Errc::over_budget.
  ArrayBuilder(Processor& gpu, BuildKernels& kernels, const EdgeLists& edges,
               const NumberList& vertices);

  void write(Transaction& transaction, std::string_view name, const CreateGraphOptions& options,
             const Scratch& scratch);

 private:
  /// Where the processor can read it, until the next of this `slot`.
  NumberList reach(const NumberList& piece, std::size_t slot);
  void for_each_piece(const std::function<void(const EdgeLists&)>& use);
  void rank_ids(const NumberList& vertices);
  void survey();

  Processor& gpu_;
  BuildKernels& kernels_;
  EdgeLists edges_;
  RangeSorter sorter_;
  std::uint64_t piece_count_;
  std::array<Address, 3> uploads_;

  Arena memory_;
  SortedIds ids_;
  Vertex* positions_ = nullptr;
  WeightTally* tally_ = nullptr;
  VertexOrder order_;
  std::vector<std::uint64_t> ends_;
  unsigned weight_bytes_ = 0;
};

/// `weight` lies on the host.
[[noreturn]] void fail_invalid_weight(const NumberList& weight, std::uint64_t edge);

/// As the public one, for numbers of other types too.
Placement create_graph(Transaction& transaction, std::string_view name, const EdgeLists& edges,
                       const NumberList& vertices, const CreateGraphOptions& options);

}  // namespace pmgpu::detail
