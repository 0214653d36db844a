#include "support/graphs.hpp"

#include <algorithm>
#include <deque>

namespace pmgpu::test {
namespace {

std::vector<double> weights_of(const Array& array) {
  const auto widen = [](const auto& values) {
    return std::vector<double>(values.begin(), values.end());
  };
  if (array.dtype() == Dtype::uint8) return widen(array.to_vector<std::uint8_t>());
  if (array.dtype() == Dtype::uint16) return widen(array.to_vector<std::uint16_t>());
  if (array.dtype() == Dtype::uint32) return widen(array.to_vector<std::uint32_t>());
  return array.to_vector<double>();
}

std::vector<std::uint64_t> decode_list(const Bytes& lists, std::uint64_t at, std::uint64_t end) {
  std::vector<std::uint64_t> neighbours;
  std::uint64_t smallest = 0;
  while (at < end) {
    if (at % 128 == 0) smallest = 0;
    if (lists[at] == 0xFF) {
      at += 128 - (at % 128);
      continue;
    }
    const std::uint64_t count = (lists[at] / 32) + 1;
    const std::uint64_t width = (lists[at] % 32) + 1;
    std::uint64_t bit = 8 * (at + 1);
    for (std::uint64_t i = 0; i < count; ++i) {
      std::uint64_t gap = 0;
      for (std::uint64_t place = 0; place < width; ++place, ++bit) {
        gap |= ((std::uint64_t{lists[bit / 8]} >> (bit % 8)) & 1U) << place;
      }
      neighbours.push_back(smallest + gap);
      smallest += gap + 1;
    }
    at = (bit + 7) / 8;
  }
  return neighbours;
}

}  // namespace

Adjacency PlainGraph::adjacency() const {
  Adjacency result;
  for (const VertexId id : lone_vertices) result[id];
  const auto link = [&](VertexId from, VertexId to, double weight) {
    double& lightest = result[from].try_emplace(to, weight).first->second;
    lightest = std::min(lightest, weight);
    result[to];
  };
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const double weight = weights.empty() ? 0 : weights[i];
    link(sources[i], targets[i], weight);
    if (!directed) link(targets[i], sources[i], weight);
  }
  return result;
}

Graph PlainGraph::store(Namespace& ns, std::string_view name, std::uint64_t host_memory) const {
  GraphWriter writer({.directed = directed, .host_memory = host_memory});
  writer.add_edges(sources, targets, weights);
  writer.add_vertices(lone_vertices);
  Transaction tx = ns.begin();
  if (ns.contains(name)) tx.remove(name);
  writer.write(tx, name);
  tx.commit();
  return {ns, name};
}

PlainGraph random_graph(std::mt19937_64& random, std::uint64_t vertices, std::uint64_t edges) {
  const auto id = [&](std::uint64_t number) { return (static_cast<VertexId>(number) - 5) << 33U; };
  const auto skewed = [&] { return id(random() % (1 + (random() % (1 + (random() % vertices))))); };
  PlainGraph graph{.directed = random() % 2 == 0, .lone_vertices = {id(vertices) + 1, id(0)}};
  for (std::uint64_t i = 0; i < edges; ++i) {
    const VertexId source = skewed();
    graph.add(source, i % 2 == 0 ? skewed() : id(random() % vertices));
  }
  return graph;
}

std::vector<std::uint32_t> reference_depths(const Adjacency& graph, VertexId source) {
  std::map<VertexId, std::uint32_t> found{{source, 0}};
  for (std::deque queue{source}; !queue.empty(); queue.pop_front()) {
    const std::uint32_t depth = found[queue.front()] + 1;
    for (const auto& [next, weight] : graph.at(queue.front())) {
      if (found.emplace(next, depth).second) queue.push_back(next);
    }
  }
  std::vector<std::uint32_t> depths;
  for (const auto& [id, neighbours] : graph) {
    depths.push_back(found.contains(id) ? found[id] : Bfs::kUnreached);
  }
  return depths;
}

Adjacency decode_stored(const Graph& graph, const std::string& side) {
  const Group& group = graph.group();
  const auto positions = group.array("positions").to_vector<std::uint32_t>();
  const auto offsets = group.array(side + ".offsets").to_vector<std::uint64_t>();
  const auto degrees = group.array(side + ".degrees").to_vector<std::uint32_t>();
  const auto lists = group.array(side + ".lists").to_vector<std::uint8_t>();
  std::vector<double> weights;
  if (group.contains(side + ".weights")) weights = weights_of(group.array(side + ".weights"));

  Adjacency result;
  const std::vector<VertexId> ids = graph.ids();
  std::vector<VertexId> id_at(ids.size());
  for (std::size_t rank = 0; rank < ids.size(); ++rank) {
    id_at.at(positions[rank]) = ids[rank];
    result[ids[rank]];
  }
  std::size_t arc = 0;
  for (std::size_t v = 0; v < degrees.size(); ++v) {
    const auto neighbours = decode_list(lists, offsets[v], offsets[v + 1]);
    EXPECT_EQ(neighbours.size(), degrees[v]);
    for (const std::uint64_t neighbour : neighbours) {
      result[id_at[v]][id_at.at(neighbour)] = weights.empty() ? 0 : weights.at(arc);
      ++arc;
    }
  }
  EXPECT_EQ(arc, graph.edges());
  return result;
}

std::vector<Route> all_routes() {
  std::vector<Route> routes;
  for (const On on : {On::cpu, On::gpu}) {
    for (const MediumKind medium : kAllMedia) {
      routes.push_back({on, medium, best_read_path(medium, on == On::gpu)});
    }
    routes.push_back({on, MediumKind::file, Path::staged});
    routes.push_back({on, MediumKind::devdax, Path::staged});
  }
  routes.push_back({On::gpu, MediumKind::file, Path::p2p});
  return routes;
}

std::string name_of(const testing::TestParamInfo<Route>& test) {
  return (test.param.on == On::gpu ? "Gpu_" : "Cpu_") +
         label_of(test.param.medium, test.param.path);
}

}  // namespace pmgpu::test
