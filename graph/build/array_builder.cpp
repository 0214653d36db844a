#include "graph/build/array_builder.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/threads/interruption.hpp"
#include "base/trace.hpp"
#include "graph/build/light_lists.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kBuilding = "building the graph";

/// The sorter takes half of the budget. The ids and positions take less than it, and uploads
/// little.
std::uint64_t capacity_for(const Processor& gpu, const EdgeLists& edges,
                           const NumberList& vertices) {
  const std::uint64_t affordable =
      RangeSorter::capacity_in(gpu.own_budget().left() / 2, edges.weights.count > 0);
  return std::max<std::uint64_t>(std::min(affordable, (2 * edges.sources.count) + vertices.count),
                                 64);
}

/// One of the list where the host can read it, which may be in `word`.
NumberList one_on_host(Processor& gpu, const NumberList& list, std::uint64_t index,
                       std::uint64_t& word) {
  NumberList one = list.part(index, 1);
  if (!gpu.can_address(one.bytes())) return one;
  gpu.download(one.data, std::as_writable_bytes(std::span(&word, 1)).first(size_of(one.dtype)));
  one.data = reinterpret_cast<const std::byte*>(&word);
  return one;
}

}  // namespace

void fail_invalid_weight(const NumberList& weight, std::uint64_t edge) {
  if (weight.dtype != Dtype::int64) {
    fail(Errc::invalid_argument,
         "an edge's weight must be a finite number, and that of edge {} is {}", edge,
         weight.weight(0));
  }
  fail(Errc::invalid_argument,
       "weights are stored as float64, which would round that of edge {}, {}; convert them first",
       edge, weight.id(0));
}

ArrayBuilder::ArrayBuilder(Processor& gpu, BuildKernels& kernels, const EdgeLists& edges,
                           const NumberList& vertices)
    : gpu_(gpu),
      kernels_(kernels),
      edges_(edges),
      sorter_(gpu, kernels, capacity_for(gpu, edges, vertices), edges.weights.count > 0, kBuilding),
      piece_count_(std::min<std::uint64_t>(sorter_.capacity() / 16, 1U << 24U)) {
  rank_ids(vertices);
  survey();
}

NumberList ArrayBuilder::reach(const NumberList& piece, std::size_t slot) {
  if (piece.count == 0 || gpu_.can_address(piece.bytes())) return piece;
  // The columns of an array of pairs lie 16 bytes apart.
  if (!uploads_[slot])
    uploads_[slot] = gpu_.allocate(piece_count_ * 2 * sizeof(VertexId), kBuilding);
  gpu_.upload(uploads_[slot].get(), piece.bytes());
  return {uploads_[slot].get(), piece.count, piece.dtype, piece.stride};
}

void ArrayBuilder::for_each_piece(const std::function<void(const EdgeLists&)>& use) {
  for (std::uint64_t first = 0; first < edges_.sources.count; first += piece_count_) {
    poll_interruption();
    const EdgeLists piece = edges_.part(first, piece_count_);
    use({reach(piece.sources, 0), reach(piece.targets, 1), reach(piece.weights, 2)});
  }
}

// New ids join the distinct ones so far, and all are sorted whenever they fill the sorter.
void ArrayBuilder::rank_ids(const NumberList& vertices) {
  const TraceRange trace("rank the ids of edges");
  std::uint64_t count = 0;
  for (const NumberList& ids : {vertices, edges_.sources, edges_.targets}) {
    for (std::uint64_t first = 0; first < ids.count; first += piece_count_) {
      poll_interruption();
      const NumberList piece = reach(ids.part(first, piece_count_), 0);
      if (count + piece.count > sorter_.capacity()) {
        count = sorter_.sort_keys(count);
        if (count > sorter_.capacity() / 4 * 3)
          fail(Errc::over_budget, "its budget has no room to sort {} vertices or more", count);
      }
      kernels_.run({LoadIds{piece, sorter_.keys() + count}}, piece.count);
      count += piece.count;
    }
  }
  ids_.count = sorter_.sort_keys(count);
  memory_.plan(ids_.keys, ids_.count);
  memory_.plan(positions_, ids_.count);
  memory_.plan(tally_, 1);
  memory_.allocate(gpu_, kBuilding);
  const Copy keep{reinterpret_cast<const std::byte*>(sorter_.keys()),
                  reinterpret_cast<std::byte*>(const_cast<std::uint64_t*>(ids_.keys)),
                  ids_.count * sizeof *ids_.keys};
  gpu_.make_copier()->copy({&keep, 1});
}

void ArrayBuilder::survey() {
  const TraceRange trace("count the degrees");
  std::uint64_t* const counts = sorter_.keys();
  gpu_.fill(counts, 0, ids_.count * sizeof *counts);
  place(gpu_, tally_, {});
  std::uint64_t first = 0;
  for_each_piece([&](const EdgeLists& piece) {
    kernels_.run({SurveyEdges{piece, ids_, counts, tally_, first}}, piece.sources.count);
    first += piece.sources.count;
  });
  const WeightTally tally = fetch(gpu_, tally_);
  if (std::uint64_t word = 0; tally.first_invalid < edges_.weights.count) {
    fail_invalid_weight(one_on_host(gpu_, edges_.weights, tally.first_invalid, word),
                        tally.first_invalid);
  }
  const auto heaviest = static_cast<double>(tally.heaviest);
  if (edges_.weights.count > 0)
    weight_bytes_ = tally.has_others != 0 ? sizeof(double) : weight_bytes_for({&heaviest, 1});

  const std::vector<std::uint64_t> degrees = fetch_all(gpu_, counts, ids_.count);
  order_ = order_by_degree(degrees);
  ends_ = ends_by_position(order_, degrees);
  if (ends_.front() > sorter_.capacity()) {
    fail(Errc::over_budget, "its budget has no room to sort the {} edges of one vertex",
         ends_.front());
  }
  place_each(gpu_, positions_, order_.positions);
}

void ArrayBuilder::write(Transaction& transaction, std::string_view name,
                         const CreateGraphOptions& options, const Scratch& scratch) {
  std::vector<VertexId> ids =
      fetch_all(gpu_, reinterpret_cast<const VertexId*>(ids_.keys), ids_.count);
  for (VertexId& id : ids) id = static_cast<VertexId>(SortedIds::key_of(id));
  RepeatWriter repeats(scratch);
  const RunSink keep_repeats = [&](auto arcs, auto weights) { repeats.append(arcs, weights); };
  const auto sorted_runs = [&](Lists side, const RunSink& sink) {
    const bool is_out = side == Lists::out;
    const auto collect = [&](const ArcCollector& collector) {
      for_each_piece([&](const EdgeLists& piece) {
        kernels_.run(
            {CollectArcs{piece, ids_, positions_, collector, is_out, !is_out || !options.directed}},
            piece.sources.count);
      });
    };
    sorter_.sort_arcs(ends_, collect, sink, is_out && weight_bytes_ > 0 ? keep_repeats : nullptr);
  };
  const GraphPlan plan{.order = order_,
                       .ids = ids,
                       .directed = options.directed,
                       .weight_bytes = weight_bytes_,
                       .weight_sample = LightListWriter::sample(
                           edges_.weights.count,
                           [&](std::uint64_t index) {
                             std::uint64_t word = 0;
                             return one_on_host(gpu_, edges_.weights, index, word).weight(0);
                           }),
                       .expected_arcs = edges_.sources.count * (options.directed ? 1 : 2),
                       .sorted_runs = sorted_runs,
                       .repeats = &repeats};
  build_graph(transaction, name, plan, scratch, options.progress);
}

}  // namespace pmgpu::detail
