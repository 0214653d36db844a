#include "graph/algorithms/result_order.hpp"

#include <optional>
#include <type_traits>

#include "access/processor/arena.hpp"
#include "access/processor/cached_memory.hpp"
#include "access/transfer/read_queue.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"
#include "graph/layout.hpp"
#include "graph/vertex_lookup.hpp"

namespace pmgpu::detail {
namespace {

constexpr std::string_view kPurpose = "ordering the results";

bool stores_ids(const Graph& graph) { return graph.group().contains(member::kIds); }

CachedMemory place_positions(const std::shared_ptr<Processor>& gpu, const Graph& graph,
                             EngineMakers::ScanRanks scan) {
  const Array stored = graph.group().array(member::kPositions);
  const auto vertices = static_cast<Vertex>(graph.vertices());
  CachedMemory memory(*gpu, stored, "copy");
  memory.reuse_or_fill(stored.size() * sizeof(Vertex), kPurpose, [&](std::byte* target) {
    auto* const positions = reinterpret_cast<Vertex*>(target);
    place_all(*gpu, positions, stored);
    require_well_formed(
        scan(gpu, vertices, {FindStrayPositions{{}, positions, vertices}}).chosen == 0,
        graph.group(), member::kPositions);
  });
  return memory;
}

CachedMemory place_ids(Processor& processor, const Graph& graph) {
  const Array ids = graph.group().array(member::kIds);
  CachedMemory memory(processor, ids, "copy");
  memory.reuse_or_fill(ids.size() * sizeof(VertexId), kPurpose, [&](std::byte* target) {
    place_all(processor, reinterpret_cast<VertexId*>(target), ids);
  });
  return memory;
}

std::uint64_t bytes_of_firsts(const Graph& graph) {
  return (std::uint64_t{connected_vertices(graph)} + 1) * sizeof(Vertex);
}

/// `ids` is null unless the graph stores them.
Labelling labelling_of(const Graph& graph, VertexId* roots, std::byte* firsts, const void* ids) {
  const std::int64_t first_id =
      stores_ids(graph) ? 0 : number_attribute(graph.group(), attribute::kFirstId);
  return {roots, connected_vertices(graph), reinterpret_cast<Vertex*>(firsts),
          static_cast<const VertexId*>(ids), static_cast<std::uint64_t>(first_id)};
}

void label_on_host(const Graph& graph, VertexId* roots) {
  const auto firsts = Mapping::anonymous(bytes_of_firsts(graph));
  const std::vector<VertexId> ids = stores_ids(graph) ? graph.ids() : std::vector<VertexId>{};
  const Labelling labelling =
      labelling_of(graph, roots, firsts->bytes().data(), ids.empty() ? nullptr : ids.data());
  const auto scan = [&](const auto& step) {
    parallel_for(graph.vertices(), 1U << 16U, [step](std::uint64_t begin, std::uint64_t end) {
      for (auto rank = static_cast<Vertex>(begin); rank < end; ++rank) step(rank);
    });
  };
  scan(FindFirsts{{}, labelling});
  scan(Label{{}, labelling});
}

void label_on_gpu(const std::shared_ptr<Processor>& gpu, const Graph& graph,
                  EngineMakers::ScanRanks scan, VertexId* roots) {
  std::optional<CachedMemory> ids;
  if (stores_ids(graph)) ids = place_ids(*gpu, graph);
  const Address firsts = gpu->allocate(bytes_of_firsts(graph), kPurpose);
  gpu->fill(firsts.get(), 0, bytes_of_firsts(graph));
  const Labelling labelling = labelling_of(graph, roots, firsts.get(), ids ? ids->data() : nullptr);
  const auto vertices = static_cast<Vertex>(graph.vertices());
  scan(gpu, vertices, {FindFirsts{{}, labelling}});
  scan(gpu, vertices, {Label{{}, labelling}});
}

}  // namespace

template <class Kind>
ResultOrder<Kind>::ResultOrder(std::shared_ptr<Processor> processor, Graph graph,
                               EngineMakers::ScanRanks scan, const Found<Kind>& found)
    : processor_(std::move(processor)),
      graph_(std::move(graph)),
      vertices_(static_cast<Vertex>(graph_.vertices())),
      scan_(scan),
      found_(found) {}

template <class Kind>
auto ResultOrder<Kind>::to_vector() const -> std::vector<Result> {
  std::vector<Result> results = zeros_in_huge_pages<Result>(vertices_);
  copy_to_host(results);
  return results;
}

template <class Kind>
void ResultOrder<Kind>::copy_to_host(std::span<Result> results) const {
  const std::span bytes = std::as_writable_bytes(results);
  const auto on_gpu = [&] {
    const Address ordered = processor_->allocate(bytes.size(), kPurpose);
    order_on_gpu(reinterpret_cast<Result*>(ordered.get()));
    processor_->download(ordered.get(), bytes);
  };
  if (!try_on_gpu(bytes.size(), on_gpu)) order_on_host(results.data());
}

template <class Kind>
void ResultOrder<Kind>::copy_into(std::span<Result> target) const {
  if (target.size() != vertices_) {
    fail(Errc::invalid_argument, "graph {} has {} vertices, and the buffer holds {} values",
         quote(graph_.name()), vertices_, target.size());
  }
  if (processor_->is_pageable(std::as_bytes(target))) return copy_to_host(target);
  if (!processor_->can_address(std::as_bytes(target))) {
    fail(Errc::invalid_argument,
         "the buffer for the values of graph {} is neither all in the memory of {}, nor all in the "
         "host's",
         quote(graph_.name()), processor_->name());
  }
  if (!processor_->is_gpu()) return order_on_host(target.data());
  if (try_on_gpu(0, [&] { order_on_gpu(target.data()); })) return;
  std::vector<Result> results = zeros_in_huge_pages<Result>(vertices_);
  order_on_host(results.data());
  place_each(*processor_, target.data(), results);
}

template <class Kind>
void ResultOrder<Kind>::order_on_host(Result* results) const {
  const TraceRange trace("order results on the host");
  Found<Kind> found = found_;
  std::vector<typename Kind::Value> fetched(1);
  if (processor_->is_gpu() && found.count > 0)
    fetched = fetch_all(*processor_, found.values, found.count);
  if (processor_->is_gpu() || found.count == 0) found.values = fetched.data();
  for_all_positions(graph_, processor_->options().verify,
                    [&](std::uint64_t first, std::span<const Vertex> positions) {
                      const Arrange<Kind> step{{}, found, positions.data(), results + first};
                      for (Vertex rank = 0; rank < positions.size(); ++rank) step(rank);
                    });
  if constexpr (std::is_same_v<Kind, Roots>) label_on_host(graph_, results);
}

template <class Kind>
bool ResultOrder<Kind>::try_on_gpu(std::uint64_t more, const std::function<void()>& work) const {
  std::uint64_t bytes = more + (vertices_ * sizeof(Vertex));
  if (std::is_same_v<Kind, Roots>)
    bytes += bytes_of_firsts(graph_) + (stores_ids(graph_) ? vertices_ * sizeof(VertexId) : 0);
  if (!processor_->is_gpu() || found_.count == 0 || bytes > processor_->own_budget().spare() / 2)
    return false;
  try {
    work();
    return true;
  } catch (const Error& error) {
    if (error.code() != Errc::over_budget) throw;
    return false;
  }
}

template <class Kind>
void ResultOrder<Kind>::order_on_gpu(Result* results) const {
  const TraceRange trace("order results on the GPU");
  const CachedMemory positions = place_positions(processor_, graph_, scan_);
  scan_(processor_, vertices_,
        {Arrange<Kind>{{}, found_, reinterpret_cast<const Vertex*>(positions.data()), results}});
  if constexpr (std::is_same_v<Kind, Roots>) label_on_gpu(processor_, graph_, scan_, results);
}

template class ResultOrder<Depths>;
template class ResultOrder<Distances>;
template class ResultOrder<Scores>;
template class ResultOrder<Roots>;

}  // namespace pmgpu::detail
