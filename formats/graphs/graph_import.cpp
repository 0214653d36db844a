#include <algorithm>
#include <array>

#include <pmgpu/graph_import.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/files/file_type.hpp"
#include "formats/graphs/edge_list/edge_dialect.hpp"
#include "formats/graphs/graph_readers.hpp"
#include "formats/graphs/vertex_list.hpp"

namespace pmgpu {

using namespace detail;

namespace {

void read_edge_list(GraphInput& input) {
  if (read_if_matrix_market(input)) return;
  const auto dialect = find_edge_dialect(input.lines(), input.options(), input.comments());
  dialect ? read_tabular_edges(input, *dialect) : read_numbered_edges(input);
}

using Reader = void (*)(GraphInput&);

Reader reader_of(std::string_view format) {
  constexpr std::array<std::pair<std::string_view, Reader>, 13> kReaders{{
      {"edgelist", read_edge_list},
      {"el", read_edge_list},
      {"csv", read_edge_list},
      {"tsv", read_edge_list},
      {"graphalytics", read_edge_list},
      {"konect", read_konect},
      {"mtx", read_matrix_market},
      {"matrixmarket", read_matrix_market},
      {"dimacs", read_dimacs},
      {"gr", read_dimacs},
      {"metis", read_metis},
      {"adjacency", read_adjacency},
      {"adj", read_adjacency},
  }};
  for (const auto& [name, reader] : kReaders) {
    if (name == to_lower(format)) return reader;
  }
  fail(Errc::unsupported_format,
       "the format {} is unknown; graphs are read from edgelist, csv, konect, mtx, dimacs, metis "
       "and adjacency",
       quote(format));
}

}  // namespace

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
  reader_of(options.format.empty() ? graph_format_of(file, input.lines().first_lines())
                                   : options.format)(input);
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
