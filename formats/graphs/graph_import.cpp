#include <array>

#include <pmgpu/graph_import.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/file_formats.hpp"
#include "formats/files/file_type.hpp"
#include "formats/graphs/edge_list/edge_dialect.hpp"
#include "formats/graphs/graph_readers.hpp"
#include "formats/graphs/plain_edges.hpp"
#include "formats/graphs/vertex_list.hpp"
#include "formats/text/fields.hpp"

namespace pmgpu {

using namespace detail;

namespace {

/// Their lines would pass for edges between names.
constexpr auto kOtherExtensions =
    std::to_array<std::pair<std::string_view, std::string_view>>({{".gml", "a GML file"},
                                                                  {".dot", "a Graphviz file"},
                                                                  {".gv", "a Graphviz file"},
                                                                  {".json", "JSON"},
                                                                  {".sif", "a SIF file"},
                                                                  {".net", "a Pajek file"}});

/// From the first lines, or else the extension.
const FileFormat& graph_format_of(const std::filesystem::path& file, GraphInput& input) {
  for (const std::string_view line : input.lines().first_lines()) {
    if (const FileFormat& shown = format_by_line(line); shown.read_graph != nullptr) return shown;
    if (parse_plain_edge(trim(line), false)) break;
  }
  for (const auto& [extension, type] : kOtherExtensions) {
    if (content_extension(file) != extension) continue;
    fail(Errc::unsupported_format,
         "{} is named like {}, which is not read; if it is an edge list, pass --format edgelist",
         quote(file.string()), type);
  }
  const FileFormat& usual = format_by_extension(file);
  return usual.read_graph != nullptr ? usual : format_named("edgelist");
}

}  // namespace

void detail::read_edge_list(GraphInput& input) {
  if (read_if_matrix_market(input)) return;
  const auto dialect = find_edge_dialect(input.lines(), input.options(), input.comments());
  dialect ? read_tabular_edges(input, *dialect) : read_numbered_edges(input);
}

ImportedGraph read_graph(const std::filesystem::path& file, const GraphImportOptions& options) {
  if (file == "-" && options.vertices == "-") {
    fail(Errc::invalid_argument, "the edges and the vertices cannot both come from standard input");
  }
  // A missing file should not wait for the edges. Opening it would spoil a named pipe.
  std::error_code ignored;
  const bool has_vertices = !options.vertices.empty();
  if (has_vertices && options.vertices != "-" && !exists(options.vertices, ignored)) {
    fail_system(ENOENT, "open", options.vertices.string());
  }

  GraphInput input(file, options);
  if (input.lines().start().empty()) {
    fail(Errc::bad_input, "{} is empty, and so holds no edges", quote(input.lines().name()));
  }
  if (const auto type = other_type_by_content(input.lines().start())) {
    fail(Errc::unsupported_format, "{} is {}; graphs are read from text",
         quote(input.lines().name()), *type);
  }
  const FileFormat& format =
      options.format.empty() ? graph_format_of(file, input) : format_named(options.format);
  if (format.read_graph == nullptr) {
    fail(Errc::unsupported_format, "the format {} is unknown; graphs are read from {}",
         quote(options.format), list_formats(&FileFormat::read_graph, "and"));
  }
  format.read_graph(input);
  if (has_vertices) read_vertex_list(options.vertices, input);

  ImportedGraph graph = input.finish();
  const auto beside = std::filesystem::path(file).replace_extension(".v");
  if (!has_vertices && file.extension() == ".e" && exists(beside, ignored)) {
    graph.warnings.push_back(
        fmt::format("{} was not read; pass it as --vertices to keep the vertices that have no edge",
                    quote(beside.string())));
  }
  return graph;
}

}  // namespace pmgpu
