#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/namespace.hpp>

namespace pmgpu {

/// A vertex as the graph's input named it.
using VertexId = std::int64_t;

/// A stored graph. It lives as an Array does.
class Graph {
 public:
  /// The kind of group that a graph is.
  static constexpr std::string_view kKind = "graph";

  /// Throws Errc::wrong_type if `name` is something else.
  Graph(const Namespace& ns, std::string_view name);

  [[nodiscard]] const std::string& name() const { return group_.name(); }
  [[nodiscard]] std::uint64_t vertices() const { return vertices_; }
  /// Distinct arcs: an undirected edge counts twice, unless it is a loop.
  [[nodiscard]] std::uint64_t edges() const { return edges_; }
  [[nodiscard]] bool directed() const { return directed_; }
  [[nodiscard]] bool weighted() const;

  /// Ascending. Every per-vertex result comes in this order.
  [[nodiscard]] std::vector<VertexId> ids() const;
  [[nodiscard]] const Group& group() const { return group_; }

 private:
  Group group_;
  std::uint64_t vertices_;
  std::uint64_t edges_;
  bool directed_;
};

}  // namespace pmgpu
