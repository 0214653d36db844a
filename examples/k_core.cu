// An algorithm of one's own: finds a stored graph's k-core by peeling off the vertices that have
// fewer than k neighbours left. example_k_core data.pm GRAPH K

#include <iostream>
#include <memory>

#include <pmgpu/graph_map.hpp>

using pmgpu::Position;
constexpr unsigned kWarp = 32;

struct Vertex {
  unsigned lost_neighbours;
  bool peeled;
};
__device__ unsigned peeled_so_far;

// A warp takes each vertex, and shares its list.
__global__ void peel(pmgpu::GraphRef graph, unsigned k, Vertex* vertices) {
  const unsigned lane = threadIdx.x % kWarp;
  for (std::uint64_t at = blockIdx.x; at < graph.vertices(); at += gridDim.x) {
    const auto v = static_cast<Position>(at);
    const bool goes =
        lane == 0 && !vertices[v].peeled && graph.degree(v) - vertices[v].lost_neighbours < k;
    if (__any_sync(~0U, static_cast<int>(goes)) == 0) continue;
    graph.for_each_neighbour(
        v, [&](Position neighbour) { atomicAdd(&vertices[neighbour].lost_neighbours, 1); },
        {lane, kWarp});
    if (!goes) continue;
    vertices[v].peeled = true;
    atomicAdd(&peeled_so_far, 1);
  }
}

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: example_k_core NAMESPACE GRAPH K");
  const pmgpu::Graph graph(pmgpu::Namespace::open(argv[1]), argv[2]);
  if (graph.directed()) throw std::invalid_argument("the graph must be undirected");
  const pmgpu::GraphMap lists(graph);
  const auto k = static_cast<unsigned>(std::stoul(argv[3]));

  Vertex* vertices = nullptr;
  require(cudaMalloc(&vertices, graph.vertices() * sizeof(Vertex)));
  const std::unique_ptr<Vertex, decltype(&cudaFree)> owner(vertices, cudaFree);
  require(cudaMemset(vertices, 0, graph.vertices() * sizeof(Vertex)));
  unsigned peeled = 0;
  for (unsigned before = 1; peeled != before;) {
    before = peeled;
    peel<<<4096, kWarp>>>(lists.ref(), k, vertices);
    require(cudaGetLastError());
    require(cudaMemcpyFromSymbol(&peeled, peeled_so_far, sizeof peeled));
  }
  std::cout << "the " << k << "-core has " << graph.vertices() - peeled << " vertices\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
