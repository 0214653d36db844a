#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "formats/graphs/edge_list/edge_columns.hpp"
#include "formats/graphs/graph_input.hpp"

namespace pmgpu::detail {

/// Warns, once for each kind, where the first edges of a list could be meant another way. It
/// refuses them where they speak against the way they are read.
class EdgeDoubts {
 public:
  explicit EdgeDoubts(GraphInput& input) : input_(input) {}

  /// Whether it must see even the plainest lines.
  [[nodiscard]] bool is_looking() const {
    return input_.edges() < kFirstEdges || !with_comma_.empty();
  }
  void look_at_columns(const EdgeColumns& columns, Fields header, const TextRecord& first_edge);
  /// After look_at_columns(). `ids` says how the vertices are read.
  void look_at_edge(const EdgeColumns& columns, const TextRecord& edge, char separator, IdKind ids);

 private:
  static constexpr std::uint64_t kFirstEdges = 1000;
  enum Kind : std::uint8_t {
    columns_used,
    width,
    thousands,
    zeros,
    rounding,
    missing,
    words,
    kinds
  };

  void doubt(Kind kind, std::string_view message);
  void look_at_words(Fields edge);
  void look_at_width(std::size_t fields);
  void look_at_weight(std::string_view weight, char separator);
  void require_one_spelling(std::string_view digits);
  void look_at_vertex(std::string_view vertex, IdKind ids);

  GraphInput& input_;
  std::size_t header_width_ = 0;
  std::size_t first_width_ = 0;
  std::map<std::string, std::string> spellings_;  ///< of the ids so far
  /// Between blanks: the vertices so far, and the words that follow them.
  std::set<std::string> vertices_;
  std::set<std::string> further_words_;
  /// The first weights like 4,5 and like 1.200.
  std::string with_comma_;
  std::string like_thousands_;
  std::bitset<kinds> doubted_;
};

}  // namespace pmgpu::detail
