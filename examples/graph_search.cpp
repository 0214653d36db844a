// Stores a small graph and searches it, on a GPU if there is one: example_graph_search data.pm

#include <iostream>
#include <vector>

#include <pmgpu/bfs.hpp>
#include <pmgpu/graph_writer.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: example_graph_search NAMESPACE");
  auto ns = pmgpu::Namespace::open_or_create(argv[1]);

  const std::vector<pmgpu::VertexId> sources{10, 10, 20, 30, 50};
  const std::vector<pmgpu::VertexId> targets{20, 30, 40, 40, 10};
  pmgpu::GraphWriter writer({.directed = true});
  writer.add_edges(sources, targets);
  auto tx = ns.begin();
  if (ns.contains("diamond")) tx.remove("diamond");
  writer.write(tx, "diamond");
  tx.commit();

  const pmgpu::Graph graph(ns, "diamond");
  pmgpu::Bfs bfs(graph);
  bfs.run(10);
  const std::vector<pmgpu::VertexId> ids = graph.ids();
  const std::vector<std::uint32_t> depths = bfs.depths();
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (depths[i] != pmgpu::Bfs::kUnreached) std::cout << ids[i] << ' ' << depths[i] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
