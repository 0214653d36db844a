#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "formats/graphs/declared_graph.hpp"
#include "formats/graphs/graph_readers.hpp"
#include "formats/text/fields.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kMetisHeader =
    "a METIS header is 'VERTICES EDGES [FORMAT [VERTEX-WEIGHTS]]'";

class MetisReader {
 public:
  explicit MetisReader(GraphInput& input)
      : input_(input), lines_(input.lines()), graph_(input, "METIS") {}

  void read() {
    input_.make_undirected();
    lines_.allow_long_lines();
    while (const auto line = lines_.next()) {
      if (comment_in(*line)) continue;
      const auto fields = graph_.split(*line);
      // Only here does a blank line mean something: a vertex without neighbours.
      if (graph_.is_declared() && vertex_ < graph_.vertices()) {
        take_vertex(fields);
      } else if (!fields.empty() && !graph_.is_declared()) {
        take_header(*line, fields);
      } else if (!fields.empty()) {
        graph_.refuse_count(
            graph_.vertices(), "vertices",
            fmt::format("line {} has one more; a blank line is a vertex too, and an "
                        "edge list needs --format edgelist",
                        lines_.number()));
      }
    }
    finish();
  }

 private:
  void take_header(std::string_view line, Fields fields) {
    if (!parse_number(fields[0], kBlanks)) return input_.skip_title(line, kMetisHeader);
    const std::uint64_t format = fields.size() > 2 ? graph_.count_in(fields[2]) : 0;
    if (fields.size() < 2 || fields.size() > 4 || format > 111 || format % 100 > 11 ||
        format % 10 > 1) {
      lines_.refuse(fmt::format("{}, unlike {}; an edge list needs --format edgelist", kMetisHeader,
                                quote(line)));
    }
    graph_.declare(fields[0], fields[1]);
    const std::uint64_t vertex_weights = fields.size() > 3 ? graph_.count_in(fields[3]) : 1;
    leading_ =
        (format / 100) + (format % 100 >= 10 ? std::max<std::uint64_t>(vertex_weights, 1) : 0);
    per_neighbour_ = 1 + (format % 10);
  }

  void take_vertex(Fields fields) {
    const auto source = static_cast<VertexId>(++vertex_);
    if (fields.size() < leading_ || (fields.size() - leading_) % per_neighbour_ != 0) {
      lines_.refuse(fmt::format(
          "it has {} numbers, and the header's format asks for {} and then {} for each neighbour",
          fields.size(), leading_, per_neighbour_));
    }
    for (std::size_t at = leading_; at < fields.size(); at += per_neighbour_) {
      const VertexId target = graph_.vertex_in(fields[at]);
      const bool weighted = per_neighbour_ == 2 && input_.wants_weights();
      input_.add(source, target,
                 weighted ? std::optional(graph_.weight_in(fields[at + 1])) : std::nullopt);
      loops_ += source == target ? 1 : 0;
      asymmetry_ +=
          random_at(0, make_arc(static_cast<Vertex>(source), static_cast<Vertex>(target))) -
          random_at(0, make_arc(static_cast<Vertex>(target), static_cast<Vertex>(source)));
    }
  }

  void finish() {
    if (!graph_.is_declared())
      lines_.refuse(fmt::format("the file ends with no header; {}", kMetisHeader));
    if (vertex_ < graph_.vertices()) {
      graph_.refuse_count(graph_.vertices(), "vertices",
                          fmt::format("the file ends after {}; it may be cut short", vertex_));
    }
    // METIS has no loops, so files that do differ on how to count them.
    const std::uint64_t ends = input_.edges();
    if (2 * graph_.edges() < ends - loops_ || 2 * graph_.edges() > ends + loops_) {
      graph_.refuse_count(graph_.edges(), "edges",
                          fmt::format("the lists have {} neighbours, not twice as many", ends));
    }
    if (asymmetry_ != 0) {
      input_.warn(lines_.number(), "some edges are listed at only one end; they go both ways too");
    }
    input_.add_declared_vertices(graph_.vertices());
  }

  GraphInput& input_;
  LineReader& lines_;
  DeclaredGraph graph_;
  std::uint64_t leading_ = 0;  ///< a vertex's size and weights, which are not kept
  std::uint64_t per_neighbour_ = 1;
  std::uint64_t vertex_ = 0;
  std::uint64_t loops_ = 0;
  std::uint64_t asymmetry_ = 0;
};

}  // namespace

void read_metis(GraphInput& input) { MetisReader(input).read(); }

}  // namespace pmgpu::detail
