#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/graphs/graph_input.hpp"
#include "formats/text/tokeniser.hpp"

namespace pmgpu::detail {

/// Reads the lines of a format whose header says that the vertices are 1 to n, and how many edges
/// follow, and holds the file to that. Nothing is allocated on the header's word.
class DeclaredGraph {
 public:
  /// `format` is for messages.
  DeclaredGraph(GraphInput& input, std::string_view format);

  /// Splits the line, and returns its fields but for empty ones at the end.
  Fields split(std::string_view line) { return tokeniser_.split_any(line).filled(); }

  /// From the current line.
  void declare(std::string_view vertices, std::string_view edges);
  [[nodiscard]] bool is_declared() const { return header_line_ != 0; }
  [[nodiscard]] std::uint64_t vertices() const { return vertices_; }
  [[nodiscard]] std::uint64_t edges() const { return edges_; }

  /// Each refuses the current line if the field is no such thing.
  [[nodiscard]] std::uint64_t count_in(std::string_view field) const;
  [[nodiscard]] VertexId vertex_in(std::string_view field) const;
  [[nodiscard]] double weight_in(std::string_view field) const;

  struct Entry {
    VertexId source = 0;
    VertexId target = 0;
    std::optional<double> weight;
  };
  /// Counts one of the declared edges. Empty for a blank line.
  std::optional<Entry> entry_in(std::string_view line, bool weighted);

  /// Throws unless the file had the declared number of entries, and then adds the vertices.
  void finish_entries();
  /// `found` says what the file has instead.
  [[noreturn]] void refuse_count(std::uint64_t declared, std::string_view things,
                                 std::string_view found) const;

 private:
  [[nodiscard]] VertexId in_range(std::int64_t id) const;

  GraphInput& input_;
  LineReader& lines_;
  Tokeniser tokeniser_{Syntax::numbers};
  std::uint64_t header_line_ = 0;
  std::uint64_t vertices_ = 0;
  std::uint64_t edges_ = 0;
  std::uint64_t entries_ = 0;
};

}  // namespace pmgpu::detail
