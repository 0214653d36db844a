// A vertex's position depends on its degree, which is known only after the last edge. So the
// vertices get provisional numbers as they come, while an import parses on another thread, and the
// edges wait in a spool until they can be sorted by position.

#include <algorithm>
#include <cmath>

#include <pmgpu/graph_writer.hpp>

#include "access/processor/context.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "graph/build/arc_sorter.hpp"
#include "graph/build/graph_builder.hpp"
#include "graph/build/light_lists.hpp"
#include "graph/build/vertex_census.hpp"

namespace pmgpu {

using namespace detail;

class GraphWriter::State {
 public:
  explicit State(const GraphWriterOptions& options)
      : options_(options),
        scratch_(
            make_scratch(make_host_budget(options.host_memory, options.context), options.temp_dir)),
        edges_(scratch_),
        weights_(scratch_),
        repeats_(scratch_) {}

  static void require_valid(std::span<const VertexId> /*ids*/) {}
  static void require_valid(std::span<const std::string_view> names) {
    for (const std::string_view name : names) {
      if (const std::string_view fault = fault_in_vertex_name(name); !fault.empty()) {
        fail(Errc::invalid_argument, "the vertex name {} {}", quote(name), fault);
      }
    }
  }

  template <class Id>
  void add_vertices(std::span<const Id> ids) {
    require_valid(ids);
    if (!ids.empty()) census_.meet(ids, 0);
  }

  template <class Id>
  void require_valid(std::span<const Id> sources, std::span<const Id> targets,
                     std::span<const double> weights) const {
    require_valid(sources);
    require_valid(targets);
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

  template <class Id>
  void add_edges(std::span<const Id> sources, std::span<const Id> targets,
                 std::span<const double> weights) {
    std::vector<Arc> arcs;
    for (std::size_t at = 0; at < sources.size(); at += kEdgesPerStep) {
      arcs.resize(std::min(kEdgesPerStep, sources.size() - at));
      const std::vector<Vertex> from = census_.meet(sources.subspan(at, arcs.size()), 1);
      const std::vector<Vertex> to = census_.meet(targets.subspan(at, arcs.size()), 1);
      for (std::size_t i = 0; i < arcs.size(); ++i) arcs[i] = make_arc(from[i], to[i]);
      edges_.append(std::as_bytes(std::span(arcs)));
    }
    if (!weights.empty()) weight_bytes_ = std::max(weight_bytes_, weight_bytes_for(weights));
    weights_.append(std::as_bytes(weights));
  }

  void write(Transaction& transaction, std::string_view name) {
    VertexCensus::Result vertices = census_.settle();
    position_by_number_ = std::move(vertices.position_by_number);
    const GraphPlan plan{.order = vertices.order,
                         .ids = vertices.ids,
                         .name_text = vertices.names.text,
                         .name_offsets = vertices.names.offsets,
                         .directed = options_.directed,
                         .weight_bytes = weight_bytes_,
                         .weights_are_sums = options_.repeats == Repeats::add_up,
                         .weight_sample = sample_weights(),
                         .expected_arcs = edge_count() * (options_.directed ? 1 : 2),
                         .sorted_runs =
                             [&](Lists side, const RunSink& sink) {
                               if (weighted() && side == Lists::out) {
                                 sort<WeightedArc>(side, sink);
                               } else {
                                 sort<Arc>(side, sink);
                               }
                             },
                         .repeats = &repeats_};
    build_graph(transaction, name, plan, scratch_, options_.progress);
  }

 private:
  static constexpr std::uint64_t kEdgesPerStep = 1U << 16U;

  [[nodiscard]] std::uint64_t edge_count() const { return edges_.size() / sizeof(Arc); }
  [[nodiscard]] bool weighted() const { return weights_.size() > 0; }

  [[nodiscard]] std::vector<double> sample_weights() const {
    return LightListWriter::sample(weights_.size() / sizeof(double), [&](std::uint64_t index) {
      double weight = 0;
      weights_.read(index * sizeof weight, std::as_writable_bytes(std::span(&weight, 1)));
      return weight;
    });
  }

  /// Of the edges from `first` on.
  template <class Record>
  void make_records(Lists side, std::uint64_t first, std::span<Record> records) const {
    constexpr bool kWeighted = std::is_same_v<Record, WeightedArc>;
    constexpr std::size_t kLead = 16;
    std::vector<Arc> edges(records.size());
    std::vector<double> weights(kWeighted ? edges.size() : 0);
    edges_.read(first * sizeof(Arc), std::as_writable_bytes(std::span(edges)));
    weights_.read(first * sizeof(double), std::as_writable_bytes(std::span(weights)));
    for (std::size_t i = 0; i < edges.size(); ++i) {
      const Arc soon = edges[std::min(i + kLead, edges.size() - 1)];
      __builtin_prefetch(&position_by_number_[source_of(soon)]);
      __builtin_prefetch(&position_by_number_[target_of(soon)]);
      Arc arc = make_arc(position_by_number_[source_of(edges[i])],
                         position_by_number_[target_of(edges[i])]);
      if (side == Lists::in) reverse(arc);
      if constexpr (kWeighted) {
        records[i] = WeightedArc::of(arc, weights[i]);
      } else {
        records[i] = arc;
      }
    }
  }

  template <class Record>
  void sort(Lists side, const RunSink& sink) {
    ArcSorter<Record> sorter(scratch_, edge_count(), {!options_.directed, options_.repeats});
    std::vector<Record> records;
    for (std::uint64_t at = 0; at < edge_count(); at += kEdgesPerStep) {
      const std::uint64_t edges = std::min(kEdgesPerStep, edge_count() - at);
      records.resize(edges);
      parallel_for(edges, 1U << 12U, [&](std::uint64_t begin, std::uint64_t end) {
        make_records(side, at + begin, std::span(records).subspan(begin, end - begin));
      });
      const Extent read{at * sizeof(Arc), edges * sizeof(Arc)};
      static_assert(sizeof(double) == sizeof(Arc));
      if (side == Lists::in || !options_.directed) edges_.discard(0, read);
      weights_.discard(0, read);
      sorter.add(records);
      if (options_.progress) options_.progress("sorting", at + edges, edge_count());
    }
    sorter.drain(sink, [&](auto arcs, auto weights) { repeats_.append(arcs, weights); });
  }

  GraphWriterOptions options_;
  Scratch scratch_;
  VertexCensus census_;
  HugeVector<Vertex> position_by_number_;
  Spool edges_;
  Spool weights_;
  RepeatWriter repeats_;
  unsigned weight_bytes_ = 0;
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

template <class Id>
void GraphWriter::add(std::span<const Id> sources, std::span<const Id> targets,
                      std::span<const double> weights) {
  state().require_valid(sources, targets, weights);
  try {
    state_->add_edges(sources, targets, weights);
  } catch (...) {
    state_.reset();  // some of the edges are in, so no graph from it could be trusted
    throw;
  }
}

void GraphWriter::add_vertices(std::span<const VertexId> ids) { state().add_vertices(ids); }

void GraphWriter::add_edges(std::span<const VertexId> sources, std::span<const VertexId> targets,
                            std::span<const double> weights) {
  add(sources, targets, weights);
}

void GraphWriter::add_named_vertices(std::span<const std::string_view> names) {
  state().add_vertices(names);
}

void GraphWriter::add_named_edges(std::span<const std::string_view> sources,
                                  std::span<const std::string_view> targets,
                                  std::span<const double> weights) {
  add(sources, targets, weights);
}

void GraphWriter::write(Transaction& transaction, std::string_view name) {
  transaction.require_unused(name);
  State& spent = state();
  const std::unique_ptr<State> owner = std::move(state_);
  spent.write(transaction, name);
}

}  // namespace pmgpu
