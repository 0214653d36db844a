#include "support/graph/graphs.hpp"

#include <algorithm>
#include <bit>

namespace pmgpu::test {
namespace {

using StoredList = std::vector<std::pair<std::uint64_t, double>>;

double decode_weight(const Bytes& lists, std::uint64_t at, std::uint64_t bytes) {
  std::uint64_t bits = 0;
  for (std::uint64_t i = 0; i < bytes; ++i) bits |= std::uint64_t{lists.at(at + i)} << (8 * i);
  return bytes == 8 ? std::bit_cast<double>(bits) : static_cast<double>(bits);
}

StoredList decode_list(const Bytes& lists, std::uint64_t at, std::uint64_t end,
                       std::uint64_t weight_bytes) {
  StoredList arcs;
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
    at += 1 + (((count * width) + 7) / 8);
    for (std::uint64_t i = 0; i < count; ++i, at += weight_bytes) {
      std::uint64_t gap = 0;
      for (std::uint64_t place = 0; place < width; ++place, ++bit) {
        gap |= ((std::uint64_t{lists[bit / 8]} >> (bit % 8)) & 1U) << place;
      }
      arcs.emplace_back(smallest + gap, decode_weight(lists, at, weight_bytes));
      smallest += gap + 1;
    }
  }
  return arcs;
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

PlainGraph grid_graph(VertexId width, VertexId height) {
  PlainGraph grid{.directed = false};
  for (VertexId v = 0; v < width * height; ++v) {
    if (v % width > 0) grid.add(v - 1, v);
    if (v >= width) grid.add(v - width, v);
  }
  return grid;
}

PlainGraph star_graph(VertexId leaves, bool directed) {
  PlainGraph star{.directed = directed};
  for (VertexId leaf = 1; leaf <= leaves; ++leaf) {
    star.add(leaf % 9 == 0 ? leaf : 0, leaf % 9 == 0 ? 0 : leaf);
  }
  return star;
}

PlainGraph beads_graph(std::mt19937_64& random, bool directed) {
  PlainGraph graph{.directed = directed};
  VertexId last = 0;
  for (const VertexId width : {3, 300, 100, 9000, 40}) {
    for (const VertexId end = last + 30; last < end; ++last) graph.add(last, last + 1);
    const auto any = [&] { return last + 1 + static_cast<VertexId>(random() % width); };
    for (VertexId bead = last + 1; bead <= last + width; ++bead) {
      graph.add(last, bead);
      graph.add(bead, bead % 2 == 0 ? last + width + 1 : any());
    }
    last += width + 1;
  }
  return graph;
}

PlainGraph cores_graph(std::mt19937_64& random, unsigned cores, VertexId core_size) {
  PlainGraph graph{.directed = false};
  const auto any = [&](VertexId count) { return static_cast<VertexId>(random() % count); };
  VertexId first = 0;
  for (unsigned core = 0; core < cores; ++core) {
    for (VertexId edge = 0; edge < 60 * core_size; ++edge) {
      graph.add(first + any(core_size), first + any(core_size));
    }
    const VertexId fringe_end = first + (4 * core_size);
    for (VertexId v = first + core_size; v < fringe_end; ++v) {
      for (VertexId edge = any(3); edge >= 0; --edge) graph.add(v, first + any(v - first));
    }
    first = fringe_end + any(20);
    for (VertexId v = fringe_end; v <= first; ++v) graph.add(v - 1, v);
  }
  return graph;
}

Adjacency decode_stored(const Graph& graph, const std::string& side) {
  const Group& group = graph.group();
  const bool whole = side != "light";
  const bool weighted = side == "weighted" || !whole;
  const auto positions = group.array("positions").to_vector<std::uint32_t>();
  const auto offsets = group.array(side + ".offsets").to_vector<std::uint64_t>();
  const auto degrees =
      group.array((weighted ? "out" : side) + ".degrees").to_vector<std::uint32_t>();
  const auto lists = group.array(side + ".lists").to_vector<std::uint8_t>();
  const std::uint64_t weight_bytes =
      weighted ? std::stoul(group.attributes().at("weight_bytes")) : 0;

  Adjacency result;
  const std::vector<VertexId> ids = graph.ids();
  std::vector<VertexId> id_at(ids.size());
  for (std::size_t rank = 0; rank < ids.size(); ++rank) {
    id_at.at(positions[rank]) = ids[rank];
    result[ids[rank]];
  }
  std::size_t arcs = 0;
  for (std::size_t v = 0; v + 1 < offsets.size(); ++v) {
    const StoredList list = decode_list(lists, offsets[v], offsets[v + 1], weight_bytes);
    EXPECT_TRUE(!whole || list.size() == degrees.at(v));
    for (const auto& [neighbour, weight] : list) result[id_at[v]][id_at.at(neighbour)] = weight;
    arcs += list.size();
  }
  EXPECT_TRUE(!whole || arcs == graph.edges());
  return result;
}

Adjacency decode_stored(const Graph& graph) {
  return decode_stored(graph, graph.weighted() ? "weighted" : "out");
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

std::vector<Route> routes_on(On on) {
  std::vector<Route> routes = all_routes();
  std::erase_if(routes, [on](const Route& route) { return route.on != on; });
  return routes;
}

void RouteTest::squeeze_budget(const std::function<std::uint64_t()>& run) {
  EXPECT_TRUE(fails(Errc::over_budget, "needs", [&] {
    for (;;) {
      const std::uint64_t used = run();
      ASSERT_TRUE(own_budget() == 0 || used <= own_budget());
      own_budget() = used - (used / 8) - 1;
    }
  }));
  EXPECT_GT(own_budget(), 0U);
}

std::string name_of(const testing::TestParamInfo<Route>& test) {
  return (test.param.on == On::gpu ? "Gpu_" : "Cpu_") +
         label_of(test.param.medium, test.param.path);
}

}  // namespace pmgpu::test
