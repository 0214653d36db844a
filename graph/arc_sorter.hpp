#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/huge_vector.hpp"
#include "base/spool.hpp"
#include "graph/list_writer.hpp"

namespace pmgpu::detail {

/// Sorts as one number of 128 bits, whose high half is the arc.
struct alignas(16) WeightedArc {
  double weight;
  Arc arc;
};

/// An external sort that keeps the lightest of duplicates. Record is Arc or WeightedArc.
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
  HugeVector<Record> pending_;
  Spool spool_;
  std::vector<Extent> runs_;
};

extern template class ArcSorter<Arc>;
extern template class ArcSorter<WeightedArc>;

}  // namespace pmgpu::detail
