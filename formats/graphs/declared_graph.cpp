#include "formats/graphs/declared_graph.hpp"

#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/plain_edges.hpp"
#include "graph/layout.hpp"

namespace pmgpu::detail {

DeclaredGraph::DeclaredGraph(GraphInput& input, std::string_view format)
    : input_(input), lines_(input.lines()) {
  const GraphImportOptions& options = input.options();
  if (input.wants_weights() && !options.weight_column.empty() && options.weight_column != "3") {
    fail(Errc::invalid_argument,
         "{} is a {} file, which has its own place for weights; "
         "--weight-column can only be none",
         quote(lines_.name()), format);
  }
  if (options.ids == IdKind::text || !options.vertices.empty() || !options.source_column.empty() ||
      !options.target_column.empty()) {
    fail(Errc::invalid_argument,
         "{} is a {} file, whose vertices are 1 to n; it takes no names, vertex file or choice of "
         "columns",
         quote(lines_.name()), format);
  }
}

std::uint64_t DeclaredGraph::count_in(std::string_view field) const {
  const auto count = parse_integer(field);
  if (!count || *count < 0) lines_.refuse(fmt::format("{} is not a count", quote(field)));
  return *count;
}

void DeclaredGraph::declare(std::string_view vertices, std::string_view edges) {
  vertices_ = count_in(vertices);
  edges_ = count_in(edges);
  header_line_ = lines_.number();
  if (vertices_ > kMostVertices) {
    lines_.refuse(fmt::format("the header declares {} vertices, more than the limit of {}",
                              vertices_, kMostVertices));
  }
}

VertexId DeclaredGraph::in_range(std::int64_t id) const {
  if (id >= 1 && static_cast<std::uint64_t>(id) <= vertices_) return id;
  lines_.refuse(fmt::format("there is no vertex {}; the header on line {} declares 1 to {}", id,
                            header_line_, vertices_));
}

VertexId DeclaredGraph::vertex_in(std::string_view field) const {
  const auto id = parse_integer(field);
  if (!id) lines_.refuse(fmt::format("{} is not the number of a vertex", quote(field)));
  return in_range(*id);
}

double DeclaredGraph::weight_in(std::string_view field) const {
  const auto weight = parse_number(field, tokeniser_.separator());
  if (weight && std::isfinite(*weight)) return *weight;
  lines_.refuse(fmt::format(
      "the weight is {}, not a plain number; write it like 1234.5, or pass --weight-column none",
      quote(field)));
}

std::optional<DeclaredGraph::Entry> DeclaredGraph::entry_in(std::string_view line, bool weighted) {
  weighted = weighted && input_.wants_weights();
  Entry entry;
  if (const auto edge = parse_plain_edge(line, weighted)) {
    entry = {in_range(edge->source), in_range(edge->target), edge->weight};
  } else {
    const auto fields = split(line);
    if (fields.empty()) return std::nullopt;
    if (fields.size() < (weighted ? 3U : 2U)) {
      lines_.refuse(fmt::format("an edge needs two vertices{}, and this line has only {}",
                                weighted ? " and a weight" : "", quote(trim(line))));
    }
    entry = {vertex_in(fields[0]), vertex_in(fields[1])};
    if (weighted) entry.weight = weight_in(fields[2]);
  }
  if (++entries_ > edges_)
    refuse_count(edges_, "edges", fmt::format("line {} has one more", lines_.number()));
  return entry;
}

void DeclaredGraph::refuse_count(std::uint64_t declared, std::string_view things,
                                 std::string_view found) const {
  lines_.refuse_line(header_line_,
                     fmt::format("the header declares {} {}, but {}", declared, things, found));
}

void DeclaredGraph::finish_entries() {
  if (entries_ < edges_) {
    refuse_count(edges_, "edges",
                 fmt::format("the file ends after {}; it may be cut short", entries_));
  }
  input_.add_declared_vertices(vertices_);
}

}  // namespace pmgpu::detail
