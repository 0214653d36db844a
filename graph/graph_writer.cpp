#include <algorithm>
#include <cmath>
#include <limits>

#include <pmgpu/graph_writer.hpp>

#include "base/error.hpp"
#include "graph/arc_sorter.hpp"
#include "graph/graph_builder.hpp"
#include "graph/id_map.hpp"

namespace pmgpu {

using namespace detail;

/// Edges wait in scratch space under provisional numbers, since a vertex's position depends on its
/// degree, which is known only after the last edge.
class GraphWriter::State {
 public:
  explicit State(const GraphWriterOptions& options)
      : options_(options),
        scratch_(make_scratch(options.host_memory, options.temp_dir)),
        edges_(scratch_),
        weights_(scratch_) {}

  /// Returns their numbers.
  std::vector<Vertex> add_vertices(std::span<const VertexId> ids) {
    std::vector<Vertex> numbers = numbers_.numbers_of(ids);
    degrees_.resize(numbers_.ids().size());
    return numbers;
  }

  void require_valid(std::span<const VertexId> sources, std::span<const VertexId> targets,
                     std::span<const double> weights) const {
    if (targets.size() != sources.size() ||
        (!weights.empty() && weights.size() != sources.size())) {
      fail(Errc::invalid_argument, "{} sources, {} targets and {} weights do not make edges",
           sources.size(), targets.size(), weights.size());
    }
    if (!sources.empty() && edge_count() > 0 && weights.empty() == weighted()) {
      fail(Errc::invalid_argument, "either all edges of a graph have weights or none has");
    }
    if (!std::all_of(weights.begin(), weights.end(), [](double w) { return std::isfinite(w); })) {
      fail(Errc::invalid_argument, "an edge's weight must be a finite number");
    }
  }

  void add_edges(std::span<const VertexId> sources, std::span<const VertexId> targets,
                 std::span<const double> weights) {
    std::vector<Arc> arcs;
    for (std::size_t at = 0; at < sources.size(); at += kEdgesPerStep) {
      arcs.resize(std::min(kEdgesPerStep, sources.size() - at));
      const std::vector<Vertex> from = add_vertices(sources.subspan(at, arcs.size()));
      const std::vector<Vertex> to = add_vertices(targets.subspan(at, arcs.size()));
      for (std::size_t i = 0; i < arcs.size(); ++i) {
        ++degrees_[from[i]];
        ++degrees_[to[i]];
        arcs[i] = make_arc(from[i], to[i]);
      }
      edges_.append(std::as_bytes(std::span(arcs)));
    }
    for (const double weight : weights) {
      all_natural_ = all_natural_ && weight >= 0 && weight == std::floor(weight);
      heaviest_ = std::max(heaviest_, weight);
    }
    weights_.append(std::as_bytes(weights));
  }

  void write(Transaction& transaction, std::string_view name) {
    std::vector<VertexId> ids;
    const VertexOrder order = settle_positions(ids);
    const GraphPlan plan{.order = order,
                         .ids = ids,
                         .directed = options_.directed,
                         .weight_type = weight_type(),
                         .expected_arcs = arc_count(),
                         .sorted_runs = [&](Direction direction, const RunSink& sink) {
                           if (weighted() && direction == Direction::out) {
                             sort<WeightedArc>(direction, sink);
                           } else {
                             sort<Arc>(direction, sink);
                           }
                         }};
    build_graph(transaction, name, plan, scratch_, options_.progress);
  }

 private:
  static constexpr std::uint64_t kEdgesPerStep = 1U << 16U;

  [[nodiscard]] std::uint64_t edge_count() const { return edges_.size() / sizeof(Arc); }
  [[nodiscard]] std::uint64_t arc_count() const {
    return edge_count() * (options_.directed ? 1 : 2);
  }
  [[nodiscard]] bool weighted() const { return weights_.size() > 0; }

  /// The narrowest type that holds every weight exactly.
  [[nodiscard]] std::optional<Dtype> weight_type() const {
    if (!weighted()) return std::nullopt;
    if (!all_natural_ || heaviest_ > std::numeric_limits<std::uint32_t>::max()) {
      return Dtype::float64;
    }
    if (heaviest_ > std::numeric_limits<std::uint16_t>::max()) return Dtype::uint32;
    return heaviest_ > std::numeric_limits<std::uint8_t>::max() ? Dtype::uint16 : Dtype::uint8;
  }

  /// Fills `ids`, ascending, and position_by_number_.
  VertexOrder settle_positions(std::vector<VertexId>& ids) {
    std::vector<std::pair<VertexId, Vertex>> ranked(degrees_.size());
    for (Vertex number = 0; number < ranked.size(); ++number) {
      ranked[number] = {numbers_.ids()[number], number};
    }
    numbers_ = {};
    std::sort(ranked.begin(), ranked.end());
    std::vector<std::uint64_t> degrees(ranked.size());
    ids.resize(ranked.size());
    for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
      ids[rank] = ranked[rank].first;
      degrees[rank] = degrees_[ranked[rank].second];
    }
    degrees_ = std::vector<std::uint64_t>();

    VertexOrder order = order_by_degree(degrees);
    position_by_number_.resize(ranked.size());
    for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
      position_by_number_[ranked[rank].second] = order.positions[rank];
    }
    return order;
  }

  template <class Record>
  void sort(Direction direction, const RunSink& sink) const {
    constexpr bool kWeighted = std::is_same_v<Record, WeightedArc>;
    ArcSorter<Record> sorter(scratch_, arc_count());
    std::vector<Arc> edges;
    std::vector<double> weights;
    std::vector<Record> records;
    for (std::uint64_t at = 0; at < edge_count(); at += kEdgesPerStep) {
      edges.resize(std::min(kEdgesPerStep, edge_count() - at));
      weights.resize(kWeighted ? edges.size() : 0);
      edges_.read(at * sizeof(Arc), std::as_writable_bytes(std::span(edges)));
      weights_.read(at * sizeof(double), std::as_writable_bytes(std::span(weights)));
      records.clear();
      for (std::size_t i = 0; i < edges.size(); ++i) {
        const auto add = [&](Arc arc) {
          if constexpr (kWeighted) {
            records.push_back({arc, weights[i]});
          } else {
            records.push_back(arc);
          }
        };
        const Vertex source = position_by_number_[source_of(edges[i])];
        const Vertex target = position_by_number_[target_of(edges[i])];
        if (direction == Direction::out) add(make_arc(source, target));
        if (direction == Direction::in || !options_.directed) add(make_arc(target, source));
      }
      sorter.add(records);
      if (options_.progress) options_.progress("sorting", at + edges.size(), edge_count());
    }
    sorter.drain(sink);
  }

  GraphWriterOptions options_;
  Scratch scratch_;
  IdMap numbers_;
  std::vector<std::uint64_t> degrees_;
  std::vector<Vertex> position_by_number_;
  Spool edges_;
  Spool weights_;
  bool all_natural_ = true;
  double heaviest_ = 0;
};

GraphWriter::GraphWriter(const GraphWriterOptions& options)
    : state_(std::make_unique<State>(options)) {}
GraphWriter::GraphWriter(GraphWriter&&) noexcept = default;
GraphWriter& GraphWriter::operator=(GraphWriter&&) noexcept = default;
GraphWriter::~GraphWriter() = default;

GraphWriter::State& GraphWriter::state() const {
  if (!state_) fail(Errc::invalid_argument, "this graph writer has written its graph, or failed");
  return *state_;
}

void GraphWriter::add_vertices(std::span<const VertexId> ids) { state().add_vertices(ids); }

void GraphWriter::add_edges(std::span<const VertexId> sources, std::span<const VertexId> targets,
                            std::span<const double> weights) {
  state().require_valid(sources, targets, weights);
  try {
    state_->add_edges(sources, targets, weights);
  } catch (...) {
    state_.reset();  // some of the edges are in, so no graph from it could be trusted
    throw;
  }
}

void GraphWriter::write(Transaction& transaction, std::string_view name) {
  transaction.require_unused(name);
  State& spent = state();
  const std::unique_ptr<State> owner = std::move(state_);
  spent.write(transaction, name);
}

}  // namespace pmgpu
