#include <pmgpu/graph_export.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/vertex_list.hpp"
#include "formats/text/fields.hpp"
#include "formats/text/text_output.hpp"
#include "graph/layout.hpp"
#include "graph/traverse/arc_scan.hpp"
#include "graph/vertex_lookup.hpp"

namespace pmgpu {

using namespace detail;

namespace {

std::string export_format(const std::filesystem::path& file, const std::string& named) {
  const std::string extension = to_lower(file.extension().string());
  std::string format =
      !named.empty() ? to_lower(named) : extension.substr(extension.empty() ? 0 : 1);
  if (format == "csv" || format == "mtx") return format;
  for (const std::string_view list : {"edgelist", "el", "wel", "e", "edges", "txt"}) {
    if (format == list || (file == "-" && named.empty())) return "edgelist";
  }
  fail(Errc::unsupported_format,
       "a graph cannot be written as {}; name a .el, .csv or .mtx file, or pass --format edgelist, "
       "csv or mtx",
       quote(named.empty() ? file.filename().string() : named));
}

class GraphExporter {
 public:
  GraphExporter(const Graph& graph, const std::filesystem::path& file, Progress progress)
      : graph_(graph),
        progress_(std::move(progress)),
        output_(file),
        labels_(graph),
        rank_at_(graph.vertices()) {
    const std::vector<Vertex> positions = read_positions(graph, Verify::yes);
    for (Vertex rank = 0; rank < positions.size(); ++rank) rank_at_[positions[rank]] = rank;
  }

  /// Both arcs of an undirected edge, so that it reads back the same with no flag.
  std::uint64_t write_list(char separator) {
    if (separator == ',')
      output_.text() = graph_.weighted() ? "source,target,weight\n" : "source,target\n";
    return write_arcs(separator, Arcs::with_repeats,
                      [&](Vertex rank) { output_.add_name(labels_[rank], separator); });
  }

  /// The lower triangle of an undirected graph. Repeats would add up, and so are left out.
  std::uint64_t write_matrix() {
    std::uint64_t entries = graph_.edges();
    if (!graph_.directed()) {
      scan_arcs(graph_, Lists::out,
                [&](Vertex from, Vertex to, double) { entries += from == to ? 1 : 0; });
      entries /= 2;
    }
    const unsigned bytes = weight_bytes(graph_, Lists::weighted);
    const std::string_view numbers = bytes == sizeof(double) ? "real" : "integer";
    output_.text() = fmt::format(
        "%%MatrixMarket matrix coordinate {} {}\n{} {} {}\n", bytes == 0 ? "pattern" : numbers,
        graph_.directed() ? "general" : "symmetric", graph_.vertices(), graph_.vertices(), entries);
    return write_arcs(kBlanks, graph_.directed() ? Arcs::distinct : Arcs::lower_triangle,
                      [&](Vertex rank) { output_.text() += std::to_string(rank + 1ULL); });
  }

  void write_vertices(const std::filesystem::path& file) {
    TextOutput list(file);
    if (graph_.named() && graph_.vertices() > 0 && names_a_vertex_column(labels_[0]))
      list.text() = "name\n";
    for (std::uint64_t rank = 0; rank < graph_.vertices(); ++rank) {
      list.add_name(labels_[rank], kBlanks);
      list.end_line();
    }
    list.finish();
  }

  [[nodiscard]] bool is_numbered_from_one() {
    return graph_.vertices() == 0 ||
           (!graph_.named() && labels_[0] == "1" &&
            labels_[graph_.vertices() - 1] == std::to_string(graph_.vertices()));
  }

 private:
  enum class Arcs : std::uint8_t { with_repeats, distinct, lower_triangle };

  template <class WriteVertex>
  std::uint64_t write_arcs(char separator, Arcs which, const WriteVertex& write_vertex) {
    const bool weighted = graph_.weighted();
    const std::uint64_t arcs =
        graph_.edges() + (which == Arcs::with_repeats ? graph_.repeats() : 0);
    std::uint64_t seen = 0;
    std::uint64_t written = 0;
    const auto write_arc = [&](Vertex source, Vertex target, double weight) {
      if (++seen % (1U << 20U) == 0 && progress_) progress_("writing", seen, arcs);
      if (which == Arcs::lower_triangle && rank_at_[source] < rank_at_[target]) return;
      write_vertex(rank_at_[source]);
      output_.text() += separator;
      write_vertex(rank_at_[target]);
      if (weighted) {
        output_.text() += separator;
        output_.add_number(weight);
      }
      output_.end_line();
      ++written;
    };
    which == Arcs::with_repeats ? scan_arcs_and_repeats(graph_, write_arc)
                                : scan_arcs(graph_, Lists::weighted, write_arc);
    require_well_formed(seen == arcs, graph_.group(), attribute::kEdges);
    output_.finish();
    return written;
  }

  const Graph& graph_;
  Progress progress_;
  TextOutput output_;
  VertexLabels labels_;
  std::vector<Vertex> rank_at_;
};

}  // namespace

ExportedGraph export_graph(const Graph& graph, const std::filesystem::path& file,
                           const GraphExportOptions& options) {
  ExportedGraph result{.format = export_format(file, options.format)};
  const bool lists_vertices = !options.vertices.empty();
  if (lists_vertices) {
    require_safe_output(options.vertices);
    if (weakly_canonical(absolute(file)) == weakly_canonical(absolute(options.vertices))) {
      fail(Errc::invalid_argument, "the edges and the vertices need a file each");
    }
  }
  GraphExporter exporter(graph, file, options.progress);
  const bool is_matrix = result.format == "mtx";
  result.edges = is_matrix ? exporter.write_matrix()
                           : exporter.write_list(result.format == "csv" ? ',' : kBlanks);
  const std::uint64_t isolated = graph.vertices() - connected_vertices(graph);
  if (lists_vertices) {
    exporter.write_vertices(options.vertices);
  } else if (is_matrix && !exporter.is_numbered_from_one()) {
    result.warnings.emplace_back(
        "Matrix Market numbers the vertices from 1, in the order of their ids; pass "
        "--vertices FILE to keep the ids");
  } else if (!is_matrix && isolated > 0) {
    result.warnings.push_back(fmt::format(
        "an edge list leaves out the vertices that have no edge, {} here; pass --vertices FILE to "
        "keep them",
        isolated));
  }
  if (is_matrix && graph.repeats() > 0) {
    result.warnings.push_back(
        fmt::format("a matrix has one entry for each arc, here its lightest; export as .el or .csv "
                    "to get the {} repeats too",
                    graph.repeats()));
  }
  return result;
}

}  // namespace pmgpu
