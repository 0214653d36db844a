#include "support/graph/references.hpp"

#include <deque>
#include <limits>
#include <set>

namespace pmgpu::test {
namespace {

template <class T>
std::vector<T> in_id_order(const Adjacency& graph, const std::map<VertexId, T>& found, T missing) {
  std::vector<T> values;
  for (const auto& [id, neighbours] : graph) {
    const auto entry = found.find(id);
    values.push_back(entry != found.end() ? entry->second : missing);
  }
  return values;
}

}  // namespace

std::vector<std::uint32_t> reference_depths(const Adjacency& graph, VertexId source) {
  std::map<VertexId, std::uint32_t> found{{source, 0}};
  for (std::deque queue{source}; !queue.empty(); queue.pop_front()) {
    const std::uint32_t depth = found[queue.front()] + 1;
    for (const auto& [next, weight] : graph.at(queue.front())) {
      if (found.emplace(next, depth).second) queue.push_back(next);
    }
  }
  return in_id_order(graph, found, Bfs::kUnreached);
}

std::vector<double> reference_distances(const Adjacency& graph, VertexId source) {
  std::map<VertexId, double> settled;
  for (std::set<std::pair<double, VertexId>> queue{{0, source}}; !queue.empty();) {
    const auto [distance, id] = queue.extract(queue.begin()).value();
    if (!settled.emplace(id, distance).second) continue;
    for (const auto& [next, weight] : graph.at(id)) {
      if (!settled.contains(next)) queue.emplace(distance + weight, next);
    }
  }
  return in_id_order(graph, settled, std::numeric_limits<double>::infinity());
}

std::vector<double> reference_scores(const Adjacency& graph, double damping, unsigned iterations) {
  const auto vertices = static_cast<double>(graph.size());
  std::map<VertexId, double> scores;
  for (const auto& [id, neighbours] : graph) scores[id] = 1 / vertices;
  for (unsigned iteration = 0; iteration < iterations; ++iteration) {
    std::map<VertexId, double> received;
    double dangling = 0;
    for (const auto& [id, neighbours] : graph) {
      if (neighbours.empty()) dangling += scores[id];
      const double share = scores[id] / static_cast<double>(neighbours.size());
      for (const auto& [next, weight] : neighbours) received[next] += share;
    }
    for (auto& [id, score] : scores) {
      score = ((1 - damping) / vertices) + (damping * (received[id] + (dangling / vertices)));
    }
  }
  return in_id_order(graph, scores, 0.0);
}

std::vector<VertexId> reference_labels(const Adjacency& graph) {
  Adjacency both_ways = graph;
  for (const auto& [id, neighbours] : graph) {
    for (const auto& [next, weight] : neighbours) both_ways[next][id];
  }
  std::map<VertexId, VertexId> labels;
  for (const auto& [id, neighbours] : graph) {
    if (!labels.emplace(id, id).second) continue;
    for (std::deque queue{id}; !queue.empty(); queue.pop_front()) {
      for (const auto& [next, weight] : both_ways[queue.front()]) {
        if (labels.emplace(next, id).second) queue.push_back(next);
      }
    }
  }
  return in_id_order(graph, labels, VertexId{0});
}

}  // namespace pmgpu::test
