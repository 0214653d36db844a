#include "graph/graph_builder.hpp"

#include <algorithm>
#include <string>

#include "access/host_memory.hpp"

namespace pmgpu::detail {
namespace {

bool is_consecutive(std::span<const VertexId> ids) {
  return ids.empty() || static_cast<std::uint64_t>(ids.back()) - ids.front() == ids.size() - 1;
}

Attributes describe(const GraphPlan& plan, std::uint64_t arcs) {
  Attributes attributes{{attribute::kVertices, std::to_string(plan.order.positions.size())},
                        {attribute::kConnected, std::to_string(plan.order.connected)},
                        {attribute::kEdges, std::to_string(arcs)},
                        {attribute::kDirected, plan.directed ? "1" : "0"}};
  if (is_consecutive(plan.ids)) {
    attributes[attribute::kFirstId] = std::to_string(plan.ids.empty() ? 0 : plan.ids.front());
  }
  return attributes;
}

}  // namespace

VertexOrder order_by_degree(std::span<const std::uint64_t> degrees) {
  // A counting sort for all but the few hubs.
  constexpr std::uint64_t kHubDegree = 1U << 16U;
  std::vector<Vertex> hubs;
  std::vector<Vertex> next_position(kHubDegree);
  for (Vertex rank = 0; rank < degrees.size(); ++rank) {
    if (degrees[rank] >= kHubDegree) {
      hubs.push_back(rank);
    } else {
      ++next_position[degrees[rank]];
    }
  }
  std::stable_sort(hubs.begin(), hubs.end(),
                   [&](Vertex a, Vertex b) { return degrees[a] > degrees[b]; });

  VertexOrder order{.positions = std::vector<Vertex>(degrees.size())};
  Vertex position = 0;
  for (const Vertex rank : hubs) order.positions[rank] = position++;
  for (std::uint64_t degree = kHubDegree; degree-- > 0;) {
    position += std::exchange(next_position[degree], position);
  }
  order.connected = next_position[0];
  for (Vertex rank = 0; rank < degrees.size(); ++rank) {
    if (degrees[rank] < kHubDegree) order.positions[rank] = next_position[degrees[rank]]++;
  }
  return order;
}

void build_graph(Transaction& transaction, std::string_view name, const GraphPlan& plan,
                 const Scratch& scratch, const Progress& progress) {
  const auto encode = [&](Direction direction) {
    const auto weight_type = direction == Direction::out ? plan.weight_type : std::nullopt;
    ListWriter writer(plan.order.connected, weight_type, scratch);
    plan.sorted_runs(direction, [&](std::span<const Arc> arcs, std::span<const double> weights) {
      writer.append(arcs, weights);
      if (progress) progress("encoding", writer.arcs(), plan.expected_arcs);
    });
    return writer;
  };

  transaction.require_unused(name);
  std::optional<ListWriter> out = encode(Direction::out);
  NewGroup group = transaction.create_group(name, Graph::kKind, kGraphLayoutVersion,
                                            describe(plan, out->arcs()));
  try {
    out->store(group, Direction::out);
    out.reset();
    if (plan.directed) encode(Direction::in).store(group, Direction::in);
    store_member<Vertex>(group, member::kPositions, plan.order.positions);
    if (!is_consecutive(plan.ids)) store_member(group, member::kIds, plan.ids);
  } catch (...) {
    transaction.remove(name);
    throw;
  }
}

Scratch make_scratch(std::uint64_t host_memory, const std::filesystem::path& temp_dir) {
  return {Budget("host", make_host_budget(host_memory).limit() / 2),
          temp_dir.empty() ? system_temp_folder() : temp_dir};
}

}  // namespace pmgpu::detail
