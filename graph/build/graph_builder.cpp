#include "graph/build/graph_builder.hpp"

#include <algorithm>
#include <bit>
#include <mutex>
#include <optional>
#include <string>

#include "base/os/temp_folder.hpp"
#include "base/random.hpp"
#include "base/threads/parallel.hpp"
#include "base/trace.hpp"
#include "graph/build/light_lists.hpp"

namespace pmgpu::detail {
namespace {

bool is_consecutive(std::span<const VertexId> ids) {
  return ids.empty() || static_cast<std::uint64_t>(ids.back()) - ids.front() == ids.size() - 1;
}

/// What the attributes say of the arcs.
struct ArcSummary {
  std::uint64_t digest = 0;
  std::int64_t exponent_sum = 0;
  std::int64_t positive_weights = 0;
  std::optional<Arc> negative;

  void add(std::span<const Arc> arcs, std::span<const double> weights) {
    std::mutex mutex;
    parallel_for(arcs.size(), 1U << 16U, [&](std::uint64_t begin, std::uint64_t end) {
      ArcSummary part;
      for (std::uint64_t i = begin; i < end; ++i) {
        part.digest += random_at(0, arcs[i]);
        if (!weights.empty()) part.weigh(arcs[i], weights[i]);
      }
      const std::scoped_lock guard(mutex);
      digest += part.digest;
      exponent_sum += part.exponent_sum;
      positive_weights += part.positive_weights;
      if (part.negative && (!negative || part.negative < negative)) negative = part.negative;
    });
  }

  void weigh(Arc arc, double weight) {
    if (weight < 0 && !negative) negative = arc;
    if (weight <= 0) return;
    exponent_sum += static_cast<std::int64_t>(std::bit_cast<std::uint64_t>(weight) >> 52U) - 1023;
    ++positive_weights;
  }
};

std::string id_at(const GraphPlan& plan, Vertex position) {
  const auto& positions = plan.order.positions;
  const auto rank = std::find(positions.begin(), positions.end(), position) - positions.begin();
  return std::to_string(plan.ids.empty() ? rank : plan.ids[rank]);
}

Attributes describe(const GraphPlan& plan, std::uint64_t arcs, unsigned weight_bytes,
                    const ArcSummary& summary) {
  Attributes attributes{{attribute::kVertices, std::to_string(plan.order.positions.size())},
                        {attribute::kConnected, std::to_string(plan.order.connected)},
                        {attribute::kEdges, std::to_string(arcs)},
                        {attribute::kDirected, plan.directed ? "1" : "0"},
                        {attribute::kDigest, std::to_string(summary.digest >> 1U)}};
  if (weight_bytes > 0) {
    attributes[attribute::kWeightBytes] = std::to_string(weight_bytes);
    attributes[attribute::kWeightExponent] =
        std::to_string(summary.exponent_sum / std::max<std::int64_t>(summary.positive_weights, 1));
  }
  if (summary.negative) {
    attributes[attribute::kNegativeFrom] = id_at(plan, source_of(*summary.negative));
    attributes[attribute::kNegativeTo] = id_at(plan, target_of(*summary.negative));
  }
  if (is_consecutive(plan.ids)) {
    attributes[attribute::kFirstId] = std::to_string(plan.ids.empty() ? 0 : plan.ids.front());
  }
  return attributes;
}

std::optional<LightListWriter> light_lists_for(const GraphPlan& plan, const Scratch& scratch) {
  if (plan.directed || plan.order.hubs == 0 || plan.weight_sample.empty()) return std::nullopt;
  const double limit = LightListWriter::limit_for(plan.weight_sample);
  if (limit <= 0) return std::nullopt;
  return LightListWriter(plan.order.hubs, plan.order.connected, limit, plan.weight_bytes, scratch);
}

void make_room_for_sums(const GraphPlan& plan, std::span<const double> sums,
                        std::optional<ListWriter>& weighted, std::optional<LightListWriter>& light,
                        const Scratch& scratch) {
  if (!plan.weights_are_sums || !weighted || weighted->weight_bytes() == sizeof(double)) return;
  // Narrower weights are natural numbers, and so are their sums.
  const double heaviest = std::ranges::max(sums);
  const unsigned bytes = weight_bytes_for({&heaviest, 1});
  if (bytes <= weighted->weight_bytes()) return;
  weighted->widen(bytes, scratch);
  if (light) light->widen(bytes, scratch);
}

void store_and_drop(std::optional<ListWriter>& writer, NewGroup& group, Lists side) {
  const TraceRange trace("store lists");
  if (writer) writer->store(group, side);
  writer.reset();
}

}  // namespace

VertexOrder order_by_degree(std::span<const std::uint64_t> degrees) {
  // A counting sort for all but the few of a vast degree.
  constexpr std::uint64_t kVastDegree = 1U << 16U;
  std::vector<Vertex> vast;
  std::vector<Vertex> next_position(kVastDegree);
  for (Vertex rank = 0; rank < degrees.size(); ++rank) {
    if (degrees[rank] >= kVastDegree) {
      vast.push_back(rank);
    } else {
      ++next_position[degrees[rank]];
    }
  }
  std::stable_sort(vast.begin(), vast.end(),
                   [&](Vertex a, Vertex b) { return degrees[a] > degrees[b]; });

  VertexOrder order{.positions = std::vector<Vertex>(degrees.size())};
  Vertex position = 0;
  for (const Vertex rank : vast) order.positions[rank] = position++;
  for (std::uint64_t degree = kVastDegree; degree-- > 0;) {
    position += std::exchange(next_position[degree], position);
  }
  order.connected = next_position[0];
  order.hubs = next_position[LightListWriter::kHubDegree - 1];
  for (Vertex rank = 0; rank < degrees.size(); ++rank) {
    if (degrees[rank] < kVastDegree) order.positions[rank] = next_position[degrees[rank]]++;
  }
  return order;
}

void build_graph(Transaction& transaction, std::string_view name, const GraphPlan& plan,
                 const Scratch& scratch, const Progress& progress) {
  transaction.require_unused(name);
  std::optional<ListWriter> plain;
  std::optional<ListWriter> weighted;
  std::optional<LightListWriter> light = light_lists_for(plan, scratch);
  const Vertex connected = plan.order.connected;
  ArcSummary summary;
  const auto encode = [&](Lists side) {
    plain.emplace(connected, connected, 0, scratch);
    plan.sorted_runs(side, [&](std::span<const Arc> arcs, std::span<const double> weights) {
      plain->append(arcs, {});
      make_room_for_sums(plan, weights, weighted, light, scratch);
      if (weighted) weighted->append(arcs, weights);
      if (light) light->append(arcs, weights);
      if (side == Lists::out) summary.add(arcs, weights);
      if (progress) progress("encoding", plain->arcs(), plan.expected_arcs);
    });
    return plain->arcs();
  };

  if (plan.weight_bytes > 0) weighted.emplace(connected, connected, plan.weight_bytes, scratch);
  const std::uint64_t arcs = encode(Lists::out);
  Attributes attributes = describe(plan, arcs, weighted ? weighted->weight_bytes() : 0, summary);
  if (light && !light->is_worth_storing()) light.reset();
  if (light) {
    attributes[attribute::kLightLimit] =
        std::to_string(std::bit_cast<std::int64_t>(light->limit()));
  }
  const bool has_repeats = plan.repeats != nullptr && plan.repeats->count() > 0;
  NewGroup group = transaction.create_group(
      name, Graph::kKind, has_repeats ? kRepeatsLayoutVersion : kGraphLayoutVersion, attributes);
  try {
    store_and_drop(plain, group, Lists::out);
    store_and_drop(weighted, group, Lists::weighted);
    if (light) light->store(group);
    if (has_repeats) plan.repeats->store(group);
    if (plan.directed) encode(Lists::in);
    store_and_drop(plain, group, Lists::in);
    if (!plan.name_offsets.empty()) {
      store_member(group, member::kNameOffsets, plan.name_offsets);
      group.create<std::uint8_t>(member::kNameText, {plan.name_text.size()})
          .write(0, std::as_bytes(std::span(plan.name_text)));
    }
    store_member<Vertex>(group, member::kPositions, plan.order.positions);
    if (!is_consecutive(plan.ids)) store_member(group, member::kIds, plan.ids);
  } catch (...) {
    transaction.remove(name);
    throw;
  }
}

Scratch make_scratch(const Budget& host_budget, const std::filesystem::path& temp_dir) {
  return {host_budget.open_account(host_budget.limit() / 2), temp_folder(temp_dir)};
}

}  // namespace pmgpu::detail
