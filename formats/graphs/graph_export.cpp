#include <pmgpu/graph_export.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/file_formats.hpp"
#include "formats/graphs/vertex_list.hpp"
#include "formats/text/fields.hpp"
#include "formats/text/text_output.hpp"
#include "graph/layout.hpp"
#include "graph/traverse/arc_scan.hpp"
#include "graph/vertex_lookup.hpp"

namespace pmgpu {
namespace detail {

/// What the writers of all graph formats share.
class GraphOutput {
 public:
  enum class Arcs : std::uint8_t { with_repeats, distinct, lower_triangle };
  enum class Vertices : bool { labelled, numbered_from_one };

  GraphOutput(const Graph& graph, const std::filesystem::path& file,
              const GraphExportOptions& options)
      : graph_(graph),
        options_(options),
        output_(file),
        labels_(graph),
        rank_at_(graph.vertices()) {
    const std::vector<Vertex> positions = read_positions(graph, Verify::yes);
    for (Vertex rank = 0; rank < positions.size(); ++rank) rank_at_[positions[rank]] = rank;
  }

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] bool is_numbered_from_one() {
    return graph_.vertices() == 0 ||
           (!graph_.named() && labels_[0] == "1" &&
            labels_[graph_.vertices() - 1] == std::to_string(graph_.vertices()));
  }

  /// The whole file: `header`, and a line for each arc.
  void write(std::string header, char separator, Arcs which, Vertices as) {
    output_.text() = std::move(header);
    const bool weighted = graph_.weighted();
    const std::uint64_t arcs =
        graph_.edges() + (which == Arcs::with_repeats ? graph_.repeats() : 0);
    std::uint64_t seen = 0;
    const auto write_vertex = [&](Vertex rank) {
      if (as == Vertices::labelled) return output_.add_name(labels_[rank], separator);
      output_.text() += std::to_string(rank + 1ULL);
    };
    const auto write_arc = [&](Vertex source, Vertex target, double weight) {
      if (++seen % (1U << 20U) == 0 && options_.progress) options_.progress("writing", seen, arcs);
      if (which == Arcs::lower_triangle && rank_at_[source] < rank_at_[target]) return;
      write_vertex(rank_at_[source]);
      output_.text() += separator;
      write_vertex(rank_at_[target]);
      if (weighted) {
        output_.text() += separator;
        output_.add_number(weight);
      }
      output_.end_line();
      ++result_.edges;
    };
    which == Arcs::with_repeats ? scan_arcs_and_repeats(graph_, write_arc)
                                : scan_arcs(graph_, Lists::weighted, write_arc);
    require_well_formed(seen == arcs, graph_.group(), attribute::kEdges);
    output_.finish();
  }

  /// Both arcs of an undirected edge, so that it reads back the same with no flag.
  void write_all_arcs(std::string header, char separator) {
    write(std::move(header), separator, Arcs::with_repeats, Vertices::labelled);
    const std::uint64_t isolated = graph_.vertices() - connected_vertices(graph_);
    if (isolated == 0) return;
    warn_of_vertices(
        fmt::format("an edge list leaves out the vertices that have no edge, {} here", isolated),
        "them");
  }

  void warn(std::string message) { result_.warnings.push_back(std::move(message)); }
  /// The same, unless a list of the vertices is written too, which keeps what is `lost`.
  void warn_of_vertices(std::string_view cause, std::string_view lost) {
    if (options_.vertices.empty())
      warn(fmt::format("{}; pass --vertices FILE to keep {}", cause, lost));
  }

  /// Writes that list.
  ExportedGraph finish(std::string_view format) {
    result_.format = format;
    if (options_.vertices.empty()) return result_;
    TextOutput list(options_.vertices);
    if (graph_.named() && graph_.vertices() > 0 && names_a_vertex_column(labels_[0]))
      list.text() = "name\n";
    for (std::uint64_t rank = 0; rank < graph_.vertices(); ++rank) {
      list.add_name(labels_[rank], kBlanks);
      list.end_line();
    }
    list.finish();
    return result_;
  }

 private:
  const Graph& graph_;
  const GraphExportOptions& options_;
  TextOutput output_;
  VertexLabels labels_;
  std::vector<Vertex> rank_at_;
  ExportedGraph result_;
};

void write_edge_list(GraphOutput& output) { output.write_all_arcs("", kBlanks); }

void write_edges_as_csv(GraphOutput& output) {
  output.write_all_arcs(output.graph().weighted() ? "source,target,weight\n" : "source,target\n",
                        ',');
}

/// The lower triangle of an undirected graph. Repeats would add up, and so are left out.
void write_matrix_market(GraphOutput& output) {
  const Graph& graph = output.graph();
  std::uint64_t entries = graph.edges();
  if (!graph.directed()) {
    scan_arcs(graph, Lists::out,
              [&](Vertex from, Vertex to, double) { entries += from == to ? 1 : 0; });
    entries /= 2;
  }
  const unsigned bytes = weight_bytes(graph, Lists::weighted);
  const std::string_view numbers = bytes == sizeof(double) ? "real" : "integer";
  output.write(
      fmt::format("%%MatrixMarket matrix coordinate {} {}\n{} {} {}\n",
                  bytes == 0 ? "pattern" : numbers, graph.directed() ? "general" : "symmetric",
                  graph.vertices(), graph.vertices(), entries),
      kBlanks, graph.directed() ? GraphOutput::Arcs::distinct : GraphOutput::Arcs::lower_triangle,
      GraphOutput::Vertices::numbered_from_one);
  if (!output.is_numbered_from_one()) {
    output.warn_of_vertices("Matrix Market numbers the vertices from 1, in the order of their ids",
                            "the ids");
  }
  if (graph.repeats() > 0) {
    output.warn(
        fmt::format("a matrix has one entry for each arc, here its lightest; export as .el or .csv "
                    "to get the {} repeats too",
                    graph.repeats()));
  }
}

}  // namespace detail

ExportedGraph export_graph(const Graph& graph, const std::filesystem::path& file,
                           const GraphExportOptions& options) {
  using namespace detail;
  const std::string& named = options.format;
  const FileFormat& format =
      format_to_export(file == "-" && named.empty() ? "edgelist" : export_word(file, named));
  if (format.write_graph == nullptr) {
    fail(Errc::unsupported_format,
         "a graph cannot be written as {}; name a {} file, or pass --format {}",
         quote(named.empty() ? file.filename().string() : named),
         list_formats(&FileFormat::write_graph, "or", &FileFormat::extensions),
         list_formats(&FileFormat::write_graph, "or"));
  }
  if (!options.vertices.empty()) {
    require_safe_output(options.vertices);
    if (weakly_canonical(absolute(file)) == weakly_canonical(absolute(options.vertices))) {
      fail(Errc::invalid_argument, "the edges and the vertices need a file each");
    }
  }
  GraphOutput output(graph, file, options);
  format.write_graph(output);
  return output.finish(format.names[0]);
}

}  // namespace pmgpu
