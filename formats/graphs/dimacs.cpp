#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/graphs/declared_graph.hpp"
#include "formats/graphs/graph_readers.hpp"
#include "formats/text/fields.hpp"

namespace pmgpu::detail {
namespace {

/// A line's first field, if that is one letter, and the rest.
struct TaggedLine {
  char tag = 0;
  std::string_view rest;
};

TaggedLine tag_of(std::string_view line) {
  line = trim(line);
  if (comment_in(line) || line.starts_with("\"c ")) return {.tag = 'c'};
  const std::size_t quoted = line.size() >= 3 && line[0] == '"' && line[2] == '"' ? 1 : 0;
  const std::size_t end = 1 + (2 * quoted);
  if (line.empty() || std::isalpha(static_cast<unsigned char>(line[quoted])) == 0) return {0, line};
  const auto tag = static_cast<char>(std::tolower(static_cast<unsigned char>(line[quoted])));
  if (line.size() == end) return {.tag = tag};
  if (!is_blank(line[end]) && !is_mark(line[end])) return {tag == 'c' ? tag : '\0', line};
  const std::string_view rest = trim(line.substr(end));
  return {tag, !rest.empty() && is_mark(rest[0]) ? trim(rest.substr(1)) : rest};
}

/// Returns whether its edges have weights.
bool read_problem(std::string_view text, GraphInput& input, DeclaredGraph& graph) {
  const auto fields = graph.split(text);
  if (graph.is_declared() || fields.size() < 3) {
    input.lines().refuse("a file has one problem line, like 'p sp VERTICES ARCS'");
  }
  const std::string problem = to_lower(fields[0]);
  const bool has_arcs = problem == "sp" || problem == "max";
  if (!has_arcs && problem != "edge" && problem != "edges" && problem != "col" && problem != "tw") {
    fail(Errc::unsupported_format,
         "{} is a DIMACS file of the problem {}; sp, max, edge, col and tw are read",
         quote(input.lines().name()), quote(fields[0]));
  }
  graph.declare(fields[1], fields[2]);
  if (!has_arcs) input.make_undirected();
  return has_arcs;
}

}  // namespace

void read_dimacs(GraphInput& input) {
  DeclaredGraph graph(input, "DIMACS");
  LineReader& lines = input.lines();
  bool has_arcs = false;
  std::optional<bool> weighted;
  while (const auto line = lines.next()) {
    const auto [tag, rest] = tag_of(*line);
    // An n line marks a terminal of a flow, or weighs a vertex.
    if (tag == 'c' || tag == 'n' || (tag == 0 && graph.split(rest).empty())) continue;
    if (tag == 'p') {
      has_arcs = read_problem(rest, input, graph);
    } else if (!graph.is_declared() && tag != 'a' && tag != 'e') {
      input.skip_title(*line, "the problem line should come next, like 'p sp VERTICES ARCS'");
    } else if (!graph.is_declared()) {
      lines.refuse("an edge comes before the problem line, which is like 'p sp VERTICES ARCS'");
    } else if (has_arcs ? tag != 'a' : tag != 'e' && tag != 0) {
      lines.refuse(fmt::format("{} is no comment, and no edge like '{}'", quote(*line),
                               has_arcs ? "a FROM TO WEIGHT" : "e FROM TO"));
    } else {
      if (!weighted) weighted = has_arcs || graph.split(rest).size() > 2;
      const auto entry = graph.entry_in(rest, *weighted);
      if (!entry) lines.refuse("an edge needs two vertices, and this line has none");
      input.add(entry->source, entry->target, entry->weight);
    }
  }
  if (!graph.is_declared())
    lines.refuse("the file ends with no problem line, like 'p sp VERTICES ARCS'");
  graph.finish_entries();
}

}  // namespace pmgpu::detail
