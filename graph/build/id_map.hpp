#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <pmgpu/graph.hpp>

#include "base/os/huge_vector.hpp"
#include "graph/arc.hpp"

namespace pmgpu::detail {

/// Counts stop at the top of their range; they only order the vertices.
inline void count_ends(std::uint32_t& count, unsigned ends) { count += count <= ~ends ? ends : 0; }

/// Numbers ids in the order they are first seen, and counts the edge ends at each. The table is
/// open-addressed, so that a look-up misses the cache once.
class IdMap {
 public:
  struct Entry {
    VertexId id = 0;
    Vertex number = kNoVertex;
    std::uint32_t ends = 0;
  };

  IdMap();

  /// Many at once, so that their cache misses overlap.
  std::vector<Vertex> meet(std::span<const VertexId> ids, unsigned ends);
  /// In no order. The map is spent.
  HugeVector<Entry> take_entries();

 private:
  [[nodiscard]] std::uint64_t home_of(VertexId id) const;
  Entry& slot_of(VertexId id);
  void grow();

  std::uint64_t seed_;  // random, so that no input collides by design
  HugeVector<Entry> slots_;
  std::uint64_t size_ = 0;
};

}  // namespace pmgpu::detail
