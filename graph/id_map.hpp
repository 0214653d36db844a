#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <pmgpu/graph.hpp>

#include "graph/arc.hpp"

namespace pmgpu::detail {

/// Numbers ids in the order they are first seen. An open-addressed table of the numbers alone keeps
/// it at about 20 bytes a vertex, a third of what std::unordered_map takes.
class IdMap {
 public:
  IdMap();

  /// Many at once, so that their cache misses overlap.
  std::vector<Vertex> numbers_of(std::span<const VertexId> ids);
  /// By number.
  [[nodiscard]] const std::vector<VertexId>& ids() const { return ids_; }

 private:
  Vertex number_of(VertexId id);
  Vertex& slot_of(VertexId id);

  std::uint64_t seed_;  // random, so that no input collides by design
  std::vector<Vertex> slots_;
  std::vector<VertexId> ids_;
};

}  // namespace pmgpu::detail
