#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pmgpu/namespace.hpp>

namespace pmgpu {

/// A vertex as the graph's input numbered it. Where the input has names, it is the place of the
/// vertex's name in Graph::names().
using VertexId = std::int64_t;

/// Which of a graph's neighbour lists.
enum class Lists : std::uint8_t {
  out,
  in,        ///< the same as `out` in an undirected graph
  weighted,  ///< `out` with each arc's weight, which is 1 in a graph without weights
};

/// A stored graph. It lives as an Array does.
class Graph {
 public:
  /// The kind of group that a graph is.
  static constexpr std::string_view kKind = "graph";

  /// Throws Errc::wrong_type if `name` is something else.
  Graph(const Namespace& ns, std::string_view name);

  [[nodiscard]] const std::string& name() const& { return group_.name(); }
  [[nodiscard]] std::string name() const&& { return name(); }
  [[nodiscard]] std::uint64_t vertices() const { return vertices_; }
  /// Distinct arcs: an undirected edge counts twice, unless it is a loop.
  [[nodiscard]] std::uint64_t edges() const { return edges_; }
  /// Weighted arcs that the input had besides those, counted alike. Only an export reads them.
  [[nodiscard]] std::uint64_t repeats() const;
  [[nodiscard]] bool directed() const { return directed_; }
  [[nodiscard]] bool weighted() const;
  /// Whether the vertices have names in place of numbers.
  [[nodiscard]] bool named() const;

  /// Ascending. Every per-vertex result comes in this order.
  [[nodiscard]] std::vector<VertexId> ids() const;
  /// In the order of ids(), which is that of their bytes. Without names, the ids in decimal.
  [[nodiscard]] std::vector<std::string> names() const;
  /// The vertex of this name, or of this id in decimal. Throws Errc::not_found.
  [[nodiscard]] VertexId find(std::string_view name) const;
  /// The name of one vertex, or its id in decimal. Throws Errc::not_found.
  [[nodiscard]] std::string name_of(VertexId id) const;
  [[nodiscard]] const Group& group() const& { return group_; }
  [[nodiscard]] Group group() const&& { return group(); }

 private:
  Group group_;
  std::uint64_t vertices_;
  std::uint64_t edges_;
  bool directed_;
};

}  // namespace pmgpu
