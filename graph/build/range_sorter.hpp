#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "access/processor/arena.hpp"
#include "graph/build/build_kernels.hpp"
#include "graph/build/edge_steps.hpp"
#include "graph/build/graph_builder.hpp"

namespace pmgpu::detail {

/// Sorts any number of arcs in a GPU's memory. Once the degrees are known, the vertices split into
/// ranges whose arcs fit. For each range all edges are gone through anew, which is cheaper than
/// moving them. It borrows the processor and its kernels.
class RangeSorter {
 public:
  static constexpr std::uint64_t kMostKeys = 1U << 29U;

  /// How many keys fit so many bytes.
  static std::uint64_t capacity_in(std::uint64_t bytes, bool weighted);

  RangeSorter(Processor& processor, BuildKernels& kernels, std::uint64_t capacity, bool weighted,
              std::string_view purpose);
  RangeSorter(const RangeSorter&) = delete;
  RangeSorter& operator=(const RangeSorter&) = delete;
  ~RangeSorter() = default;

  [[nodiscard]] std::uint64_t capacity() const { return capacity_; }
  /// For any keys, between the sorts of arcs. The address changes with each sort.
  [[nodiscard]] std::uint64_t* keys() const { return keys_.current; }
  /// Returns how many distinct ones are left at the front.
  std::uint64_t sort_keys(std::uint64_t count, unsigned bits = 64);

  using Collect = std::function<void(const ArcCollector&)>;
  /// `ends` counts the edge ends at each connected position, and none is past the capacity. As for
  /// ArcSorter::drain(), which without `repeat_sink` ignores weights.
  void sort_arcs(std::span<const std::uint64_t> ends, const Collect& collect, const RunSink& sink,
                 const RunSink& repeat_sink = {});

 private:
  /// Returns the count of the range's arcs.
  std::uint64_t sort_range(ArcCollector collector, const Collect& collect, unsigned bits);

  Processor& processor_;
  BuildKernels& kernels_;
  std::uint64_t capacity_;
  Arena memory_;
  DoubleBuffer keys_;
  DoubleBuffer weights_;
  std::uint64_t* count_ = nullptr;
  std::byte* scratch_ = nullptr;
  std::uint64_t scratch_bytes_;
  std::uint64_t landing_arcs_;
  PinnedMemory landing_;
};

/// `degrees` is by rank.
std::vector<std::uint64_t> ends_by_position(const VertexOrder& order,
                                            std::span<const std::uint64_t> degrees);

}  // namespace pmgpu::detail
