#pragma once

// Import and both generators feed one builder with runs of sorted arcs. Where repeats add up, a sum
// that outgrows the weights' width has the lists so far encoded anew.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include <pmgpu/progress.hpp>
#include <pmgpu/transaction.hpp>

#include "base/os/spool.hpp"
#include "graph/build/list_writer.hpp"
#include "graph/build/repeat_writer.hpp"
#include "graph/layout.hpp"

namespace pmgpu::detail {

/// Hubs come first: their small numbers make gaps short, and put them at the head of every list.
struct VertexOrder {
  /// Each vertex's position, by the rank of its id.
  std::vector<Vertex> positions;
  Vertex connected = 0;
  /// How many have LightListWriter::kHubDegree or more.
  Vertex hubs = 0;
};

/// `degrees` counts the edge ends at each vertex, by rank. Ties keep the order of their ids.
VertexOrder order_by_degree(std::span<const std::uint64_t> degrees);

struct GraphPlan {
  const VertexOrder& order;
  /// Ascending. Empty stands for 0, 1, 2 and so on.
  std::span<const VertexId> ids;
  /// Both empty, or the names in byte order and where each starts, and then the end.
  std::string_view name_text;
  std::span<const std::uint64_t> name_offsets;
  bool directed = false;
  /// As ListEncoder takes it.
  unsigned weight_bytes = 0;
  /// Whether the weights are sums, which may turn out to need more.
  bool weights_are_sums = false;
  /// A fair sample of the weights, if there are any.
  std::vector<double> weight_sample;
  /// For progress alone; duplicates may make it too high.
  std::uint64_t expected_arcs = 0;
  /// Hands all arcs of `out` or `in` to the sink, between positions. Only `out` has weights.
  std::function<void(Lists, const RunSink&)> sorted_runs;
  /// If there can be any: what the sorting of `out` has filled.
  const RepeatWriter* repeats = nullptr;
};

/// On failure the transaction is as it was.
void build_graph(Transaction& transaction, std::string_view name, const GraphPlan& plan,
                 const Scratch& scratch, const Progress& progress);

/// Half of the host budget; a sorter's buffers take the other half.
Scratch make_scratch(const Budget& host_budget, const std::filesystem::path& temp_dir);

}  // namespace pmgpu::detail
