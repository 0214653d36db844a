#pragma once

#include <map>
#include <random>
#include <vector>

#include <pmgpu/bfs.hpp>
#include <pmgpu/graph_writer.hpp>

#include "support/cufile.hpp"
#include "support/media.hpp"

namespace pmgpu::test {

/// Each vertex's out-neighbours and the weights to them (0 if there are none), by id.
using Adjacency = std::map<VertexId, std::map<VertexId, double>>;

/// A graph as its user has it, with a serial reference that shares no code with the product.
struct PlainGraph {
  bool directed = true;
  std::vector<VertexId> lone_vertices;
  std::vector<VertexId> sources;
  std::vector<VertexId> targets;
  std::vector<double> weights;

  void add(VertexId source, VertexId target) {
    sources.push_back(source);
    targets.push_back(target);
  }
  [[nodiscard]] Adjacency adjacency() const;
  /// Creates or replaces it.
  Graph store(Namespace& ns, std::string_view name = "g", std::uint64_t host_memory = 0) const;
};

/// Skewed degrees, loops, duplicates, isolated vertices and sparse ids of both signs.
PlainGraph random_graph(std::mt19937_64& random, std::uint64_t vertices, std::uint64_t edges);

/// In the order of the ids.
std::vector<std::uint32_t> reference_depths(const Adjacency& graph, VertexId source);

/// Reads a stored graph bit by bit, as docs/format.md describes it. `side` is "out" or "in".
Adjacency decode_stored(const Graph& graph, const std::string& side = "out");

/// For tests that run on each processor, by each path that a medium offers it.
struct Route {
  On on;
  MediumKind medium;
  Path path;
};
std::vector<Route> all_routes();
std::string name_of(const testing::TestParamInfo<Route>& test);

class RouteTest : public testing::TestWithParam<Route> {
 protected:
  void SetUp() override {
    if (GetParam().on == On::gpu) require_gpu();
    if (GetParam().path == Path::p2p) cufile_.emplace(true);
  }

  std::optional<StandInCuFile> cufile_;
  TestMedium medium_{GetParam().medium};
  Namespace ns_ = medium_.create();
  RunOptions options_{.on = GetParam().on, .access = {.path = GetParam().path}};
};

}  // namespace pmgpu::test
