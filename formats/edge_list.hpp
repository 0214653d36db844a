#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/edge_batch.hpp"
#include "formats/edge_columns.hpp"
#include "formats/line_reader.hpp"

namespace pmgpu::detail {

/// An edge on each line: two integer ids, perhaps a weight, perhaps more. A title and a header may
/// come first; after the first edge, any line that is not an edge or a comment is an error.
class EdgeListReader {
 public:
  EdgeListReader(LineReader& lines, std::string weight_column)
      : lines_(lines), weight_column_(std::move(weight_column)) {}

  /// Replaces the contents of `batch`. False once there are no more edges.
  bool read(EdgeBatch& batch);

  /// The number of a comment line that calls the graph undirected.
  [[nodiscard]] std::optional<std::uint64_t> undirected_comment() const { return undirected_; }
  /// One for each line that was skipped as a title or header.
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  struct Heading {
    std::uint64_t number;
    std::string text;
  };
  void take_comment(std::string_view comment);
  void split_line(std::string_view line);
  [[nodiscard]] bool starts_with_ids() const;
  void take_heading(std::string_view line);
  void refuse_headings_like_edges() const;
  void settle_columns(std::string_view first_edge);
  void take_edge(EdgeBatch& batch) const;

  LineReader& lines_;
  std::string weight_column_;
  std::vector<Heading> headings_;
  std::string last_comment_;
  std::optional<std::uint64_t> undirected_;
  bool found_edge_ = false;
  EdgeColumns columns_;
  char separator_ = 0;
  /// Set by a header whose ids are not the first two columns; then an empty cell counts anywhere.
  std::optional<char> cell_separator_;
  std::vector<std::string_view> fields_;
};

/// The first field of each line, after a header if there is one.
std::vector<std::int64_t> read_vertex_list(LineReader& lines);

}  // namespace pmgpu::detail
