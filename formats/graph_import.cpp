#include <pmgpu/graph_import.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/edge_list.hpp"
#include "formats/file_type.hpp"

namespace pmgpu {

using namespace detail;

namespace {

void require_edge_list(const std::filesystem::path& file, const LineReader& lines,
                       std::string_view format) {
  if (!format.empty() && format != "edgelist" && format != "csv") {
    fail(Errc::unsupported_format, "the format {} is unknown; this version reads edgelist and csv",
         quote(format));
  }
  if (const auto type = other_type_by_content(lines.start())) {
    fail(Errc::unsupported_format, "{} is {}; this version imports only edge lists",
         quote(lines.name()), *type);
  }
  if (const auto type = other_type_by_extension(file); type && format.empty()) {
    fail(Errc::unsupported_format,
         "{} is named like {}, and this version imports only edge lists; if it is one, pass "
         "--format edgelist",
         quote(lines.name()), *type);
  }
}

}  // namespace

ImportedGraph read_graph(const std::filesystem::path& file, const GraphImportOptions& options) {
  LineReader lines(file);
  require_edge_list(file, lines, options.format);
  GraphWriter writer(options.writer);
  bool empty = true;
  if (!options.vertices_file.empty()) {
    LineReader vertex_lines(options.vertices_file);
    const std::vector<VertexId> ids = read_vertex_list(vertex_lines);
    writer.add_vertices(ids);
    empty = ids.empty();
  }

  EdgeListReader reader(lines, options.weight_column);
  for (EdgeBatch batch; reader.read(batch); empty = false) {
    writer.add_edges(batch.sources, batch.targets, batch.weights);
    if (const Progress& progress = options.writer.progress) {
      progress("reading", lines.file().bytes_read(), lines.file().size());
    }
  }
  // Most often a broken pipe or download, which must not replace a stored graph.
  if (empty) fail(Errc::bad_input, "{} holds no edges between integer ids", quote(lines.name()));

  std::vector<std::string> warnings = reader.warnings();
  if (const auto line = reader.undirected_comment(); line && options.writer.directed) {
    warnings.push_back(fmt::format(
        "{}, line {}: a comment says undirected, but the graph is read as directed; pass "
        "--undirected if each edge should go both ways",
        quote(lines.name()), *line));
  }
  return {std::move(writer), std::move(warnings)};
}

}  // namespace pmgpu
