#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/graph_readers.hpp"
#include "formats/text/fields.hpp"

namespace pmgpu::detail {

void read_adjacency(GraphInput& input) {
  LineReader& lines = input.lines();
  lines.allow_long_lines();
  const auto vertex_in = [&](std::string_view field) {
    if (const auto id = parse_integer(field)) return *id;
    lines.refuse(
        fmt::format("{} is not a vertex id; an adjacency list has integers", quote(field)));
  };
  std::vector<std::string_view> fields;
  bool found_vertex = false;
  while (const auto line = lines.next()) {
    if (const auto comment = comment_in(*line)) {
      input.read_comment(*comment);
      continue;
    }
    split_numbers(*line, fields);
    if (fields.empty()) continue;
    if (fields[0].ends_with(':')) fields[0].remove_suffix(1);
    if (!found_vertex && !parse_number(fields[0], kBlanks)) {
      // Ligra's format, which has offsets in place of vertices.
      if (fields[0].ends_with("AdjacencyGraph")) {
        fail(Errc::unsupported_format, "{} is a Ligra file, which is not read",
             quote(lines.name()));
      }
      input.skip_title(*line, "a line has a vertex and then its neighbours");
      continue;
    }
    found_vertex = true;
    const VertexId source = vertex_in(fields[0]);
    input.add_vertex(source);
    for (std::size_t at = 1; at < fields.size(); ++at) input.add(source, vertex_in(fields[at]), {});
  }
}

}  // namespace pmgpu::detail
