#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/build/graph_builder.hpp"
#include "graph/build/id_map.hpp"
#include "graph/build/name_map.hpp"

namespace pmgpu::detail {

/// Gives vertices provisional numbers as they are met, and counts the edge ends at each.
class VertexCensus {
 public:
  /// Both return the numbers, and add `ends` to the count of each.
  std::vector<Vertex> meet(std::span<const VertexId> ids, unsigned ends);
  std::vector<Vertex> meet(std::span<const std::string_view> names, unsigned ends);

  struct Result {
    VertexOrder order;
    HugeVector<Vertex> position_by_number;
    /// Ascending; the one that is not used is empty.
    std::vector<VertexId> ids;
    NameList names{.offsets = {}};
  };
  /// The census is spent.
  Result settle();

 private:
  NameMap& turn_ids_into_names();
  /// Each stands for a vertex, in the order of its id or name, which go into `result`.
  HugeVector<IdMap::Entry> rank(Result& result);

  IdMap ids_;
  std::optional<NameMap> names_;
};

}  // namespace pmgpu::detail
