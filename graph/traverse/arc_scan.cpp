#include "graph/traverse/arc_scan.hpp"

#include "graph/build/forward_reader.hpp"
#include "graph/layout.hpp"

namespace pmgpu::detail {

void scan_arcs(const Graph& graph, Lists side, const ArcUser& use) {
  const Array lists = graph.group().array(member::lists(stored_side(graph, side)));
  const Array offsets = graph.group().array(member::offsets(stored_side(graph, side)));
  const Vertex connected = connected_vertices(graph);
  const unsigned bytes_per_weight = weight_bytes(graph, side);
  const auto require = [&](bool condition) {
    require_well_formed(condition, graph.group(), "lists");
  };
  require(offsets.bytes() == (connected + 1ULL) * sizeof(std::uint64_t) &&
          lists.bytes() % kTileBytes == 0);

  ForwardReader<std::uint32_t> words(lists);
  ForwardReader<std::uint64_t> ends(offsets);
  for (Vertex v = 0; v < connected; ++v) {
    const std::uint64_t start = *ends.at(v);
    const std::uint64_t stop = *ends.at(v + 1ULL);
    require(start <= stop && stop <= lists.bytes());
    decode_list(words, start, stop, connected, bytes_per_weight,
                [&](Vertex target, double weight) { use(v, target, weight); });
  }
}

void scan_arcs_and_repeats(const Graph& graph, const ArcUser& use) {
  const std::uint64_t repeats = graph.repeats();
  if (repeats == 0) return scan_arcs(graph, Lists::weighted, use);
  const Array stored_arcs = graph.group().array(member::kRepeatArcs);
  const Array stored_weights = graph.group().array(member::kRepeatWeights);
  require_well_formed(stored_arcs.bytes() == repeats * sizeof(Arc) &&
                          stored_weights.bytes() == repeats * sizeof(double),
                      graph.group(), "repeats");
  ForwardReader<Arc> arcs(stored_arcs);
  ForwardReader<double> weights(stored_weights);
  std::uint64_t next = 0;
  scan_arcs(graph, Lists::weighted, [&](Vertex source, Vertex target, double lightest) {
    use(source, target, lightest);
    for (; next < repeats && *arcs.at(next) == make_arc(source, target); ++next) {
      use(source, target, *weights.at(next));
    }
  });
  require_well_formed(next == repeats, graph.group(), "repeats");
}

}  // namespace pmgpu::detail
