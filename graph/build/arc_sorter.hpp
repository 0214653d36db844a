#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include <pmgpu/graph_writer.hpp>

#include "base/os/huge_vector.hpp"
#include "base/os/spool.hpp"
#include "graph/build/arc_records.hpp"
#include "graph/build/list_writer.hpp"

namespace pmgpu::detail {

struct SortRules {
  /// Whether each record also stands for its reverse. One that was added both ways with one weight
  /// is then a single edge, and no repeat.
  bool both_ways = false;
  /// Of weighted arcs; the others merge.
  Repeats repeats = Repeats::keep;
};

/// An external sort. Record is Arc or WeightedArc.
template <class Record>
class ArcSorter {
 public:
  /// Makes sure first that `expected` records have room.
  ArcSorter(const Scratch& scratch, std::uint64_t expected, SortRules rules = {});

  void add(std::span<const Record> records);
  /// Call it once, after the last add(). `sink` gets the lightest record of each arc, and
  /// `repeat_sink` the others, in order too.
  void drain(const RunSink& sink, const RunSink& repeat_sink = {});

 private:
  void spill();

  SortRules rules_;
  std::uint64_t buffer_bytes_;
  std::uint64_t run_length_;
  HugeVector<Record> pending_;
  Spool spool_;
  /// Those of the records as they were added, and those of their reverses.
  std::array<std::vector<Extent>, 2> runs_;
};

extern template class ArcSorter<Arc>;
extern template class ArcSorter<WeightedArc>;

}  // namespace pmgpu::detail
