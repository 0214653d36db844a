#pragma once

#include "formats/dispatcher.hpp"
#include "formats/text/text_output.hpp"
#include "graph/layout.hpp"
#include "graph/vertex_lookup.hpp"

namespace pmgpu::detail {

/// What the writers of all graph formats share.
class GraphOutput {
 public:
  enum class Arcs : std::uint8_t { with_repeats, distinct, lower_triangle };
  enum class Vertices : bool { labelled, numbered_from_one };

  GraphOutput(const Graph& graph, const std::filesystem::path& file,
              const GraphExportOptions& options, Spelling spell);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] bool is_numbered_from_one();

  /// The whole file: `header`, and a line for each arc.
  void write(std::string header, char separator, Arcs which, Vertices as);
  void warn(std::string message) { result_.warnings.push_back(std::move(message)); }
  /// The same, unless a list of the vertices is written too, which keeps what is `lost`.
  void warn_of_vertices(std::string_view cause, std::string_view lost);

  /// Writes that list.
  ExportedGraph finish(std::string_view format);

 private:
  const Graph& graph_;
  const GraphExportOptions& options_;
  Spelling spell_;
  TextOutput output_;
  VertexLabels labels_;
  std::vector<Vertex> rank_at_;
  ExportedGraph result_;
};

void write_edge_list(GraphOutput& output);
void write_edges_as_csv(GraphOutput& output);
void write_matrix_market(GraphOutput& output);

}  // namespace pmgpu::detail
