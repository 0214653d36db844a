#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/graph_readers.hpp"
#include "formats/text/tokeniser.hpp"

namespace pmgpu::detail {

void read_adjacency(GraphInput& input) {
  LineReader& lines = input.lines();
  lines.allow_long_lines();
  const auto vertex_in = [&](std::string_view field) {
    if (const auto id = parse_integer(field)) return *id;
    lines.refuse(
        fmt::format("{} is not a vertex id; an adjacency list has integers", quote(field)));
  };
  Tokeniser tokeniser(Syntax::numbers);
  bool found_vertex = false;
  while (const auto line = lines.next()) {
    if (const auto comment = comment_in(*line)) {
      input.read_comment(*comment);
      continue;
    }
    const Fields fields = tokeniser.split_any(*line).filled();
    if (fields.empty()) continue;
    std::string_view first = fields[0];
    if (first.ends_with(':')) first.remove_suffix(1);
    if (!found_vertex && !parse_number(first, kBlanks)) {
      // Ligra's format, which has offsets in place of vertices.
      if (first.ends_with("AdjacencyGraph")) {
        fail(Errc::unsupported_format, "{} is a Ligra file, which is not read",
             quote(lines.name()));
      }
      input.skip_title(*line, "a line has a vertex and then its neighbours");
      continue;
    }
    found_vertex = true;
    const VertexId source = vertex_in(first);
    input.add_vertex(source);
    for (std::size_t at = 1; at < fields.size(); ++at) input.add(source, vertex_in(fields[at]), {});
  }
}

}  // namespace pmgpu::detail
