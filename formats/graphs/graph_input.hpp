#pragma once

#include <cstdint>
#include <future>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pmgpu/graph_import.hpp>

#include "formats/graphs/edge_list/comment_marks.hpp"
#include "formats/graphs/edge_list/edge_attributes.hpp"
#include "formats/text/line_reader.hpp"
#include "graph/build/name_map.hpp"

namespace pmgpu::detail {

/// Above the first edge or the header.
inline constexpr unsigned kMostTitles = 20;

inline constexpr std::string_view kWhatIdsAre =
    "ids are whole numbers of up to 64 bits, unless you pass --ids text";

/// In decimal. Refuses the current line if the field is no id.
std::string id_in(const LineReader& lines, std::string_view field);

/// What the reader of any format works with: it takes lines, and gives edges and warnings.
class GraphInput {
 public:
  GraphInput(const std::filesystem::path& file, GraphImportOptions options)
      : lines_(file, options.encoding),
        options_(std::move(options)),
        comments_(options_.comments) {}

  [[nodiscard]] LineReader& lines() { return lines_; }
  [[nodiscard]] const GraphImportOptions& options() const { return options_; }
  /// Those of the edges, and so of a vertex file.
  [[nodiscard]] CommentMarks& comments() { return comments_; }
  [[nodiscard]] bool wants_weights() const { return options_.weight_column != "none"; }

  /// Both before the first edge.
  void make_undirected() { options_.writer.directed = false; }
  void add_up_repeats() { options_.writer.repeats = Repeats::add_up; }

  /// Either every edge has a weight or none has.
  void add(VertexId source, VertexId target, std::optional<double> weight);
  void add_named(std::string_view source, std::string_view target, std::optional<double> weight);
  /// From fields that should be integers. Refuses the current line if they are not.
  void add_numbered(std::string_view source, std::string_view target, std::optional<double> weight);
  void add_vertex(VertexId id);
  void add_named_vertex(std::string_view name);
  /// Adds 1 to `count`. Call it once the rest of the file has borne its header out.
  void add_declared_vertices(std::uint64_t count);
  /// So far, with duplicates.
  [[nodiscard]] std::uint64_t edges() const { return edges_; }
  [[nodiscard]] bool has_names() const { return has_names_; }

  void warn(std::uint64_t line, std::string_view message);
  /// Of the current line of any file.
  void warn(const LineReader& lines, std::string_view message);
  /// Warns of the current line, and refuses it if there have been too many. `wanted` says what
  /// was looked for.
  void skip_title(std::string_view text, std::string_view wanted);
  /// An edge list's line, as EdgeAttributes simplifies it.
  std::string_view without_attributes(std::string_view line, char separator = 0);
  /// Notes a comment or a cell that calls the graph undirected.
  void read_comment(std::string_view comment);

  ImportedGraph finish();

 private:
  void flush_if_full(std::uint64_t held);
  void flush();
  /// Made at first use, when the reader has settled the options.
  GraphWriter& writer();

  LineReader lines_;
  GraphImportOptions options_;
  CommentMarks comments_;
  EdgeAttributes attributes_;
  std::optional<GraphWriter> writer_;
  std::vector<std::string> warnings_;
  std::optional<std::uint64_t> undirected_comment_;
  unsigned titles_ = 0;
  std::uint64_t edges_ = 0;
  bool has_vertices_ = false;
  bool has_names_ = false;

  template <class Ids>
  struct Held {
    Ids sources;
    Ids targets;
    Ids vertices;
    std::vector<double> weights;
  };
  Held<std::vector<VertexId>> numbered_;
  Held<NameList> named_;
  /// The writer takes one batch while the next is parsed. Last, so that it is waited for first.
  std::future<void> adding_;
};

}  // namespace pmgpu::detail
