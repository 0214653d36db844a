#pragma once

#include <span>
#include <string_view>

#include "formats/edge_columns.hpp"
#include "formats/graph_input.hpp"

namespace pmgpu::detail {

/// Warns, once for each kind, where the first edges of a list could be meant another way.
class EdgeDoubts {
 public:
  using Fields = std::span<const std::string_view>;

  explicit EdgeDoubts(GraphInput& input) : input_(input) {}

  [[nodiscard]] bool is_looking() const { return input_.edges() < 1000; }
  void look_at_columns(const EdgeColumns& columns, Fields header, Fields first_edge);
  void look_at_weight(const EdgeColumns& columns, Fields edge, char separator);
  /// One that is read as a number.
  void look_at_id(std::string_view id);

 private:
  GraphInput& input_;
  bool doubts_weights_ = false;
  bool doubts_ids_ = false;
};

}  // namespace pmgpu::detail
