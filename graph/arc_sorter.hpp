#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/spool.hpp"
#include "graph/list_writer.hpp"

namespace pmgpu::detail {

struct WeightedArc {
  Arc arc;
  double weight;

  /// The lightest of duplicates comes first, and is the one that stays.
  bool operator<(const WeightedArc& other) const {
    return arc != other.arc ? arc < other.arc : weight < other.weight;
  }
};

/// An external merge sort that drops duplicates. Record is Arc or WeightedArc.
template <class Record>
class ArcSorter {
 public:
  /// Makes sure first that `expected` records have room.
  ArcSorter(const Scratch& scratch, std::uint64_t expected);

  void add(std::span<const Record> records);
  /// Call it once, after the last add().
  void drain(const RunSink& sink);

 private:
  void spill();

  std::uint64_t buffer_bytes_;
  std::uint64_t run_length_;
  std::vector<Record> pending_;
  Spool spool_;
  std::vector<Extent> runs_;
};

extern template class ArcSorter<Arc>;
extern template class ArcSorter<WeightedArc>;

}  // namespace pmgpu::detail
