#pragma once

#include <functional>
#include <map>
#include <random>
#include <vector>

#include <pmgpu/bfs.hpp>
#include <pmgpu/graph_writer.hpp>

#include "support/access/cufile.hpp"
#include "support/store/media.hpp"

namespace pmgpu::test {

/// Each vertex's out-neighbours and the weights to them (0 if there are none), by id.
using Adjacency = std::map<VertexId, std::map<VertexId, double>>;

/// A graph as its user has it.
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
  PlainGraph& weigh(const std::function<double()>& draw) {
    weights.resize(sources.size());
    for (double& weight : weights) weight = draw();
    return *this;
  }
  [[nodiscard]] Adjacency adjacency() const;
  /// Creates or replaces it.
  Graph store(Namespace& ns, std::string_view name = "g", std::uint64_t host_memory = 0) const;
};

/// Skewed degrees, loops, duplicates, isolated vertices and sparse ids of both signs.
PlainGraph random_graph(std::mt19937_64& random, std::uint64_t vertices, std::uint64_t edges);

PlainGraph grid_graph(VertexId width, VertexId height);
/// Vertex 0 is the hub. Every ninth edge leads into it.
PlainGraph star_graph(VertexId leaves, bool directed);
/// Long paths from vertex 0 between fans of several widths, so that a frontier thins and swells.
PlainGraph beads_graph(std::mt19937_64& random, bool directed);
/// Undirected. Dense cores of hubs, each with a sparse fringe and a path to the next, from vertex
/// 0.
PlainGraph cores_graph(std::mt19937_64& random, unsigned cores, VertexId core_size);

/// Reads a stored graph bit by bit, as docs/format.md describes it. `side` is "out", "in",
/// "weighted" or "light".
Adjacency decode_stored(const Graph& graph, const std::string& side);
/// With its weights, if it has any.
Adjacency decode_stored(const Graph& graph);

/// For tests that run on each processor, by each path that a medium offers it.
struct Route {
  On on;
  MediumKind medium;
  Path path;
};
std::vector<Route> all_routes();
std::vector<Route> routes_on(On on);
std::string name_of(const testing::TestParamInfo<Route>& test);

class RouteTest : public testing::TestWithParam<Route> {
 protected:
  void SetUp() override {
    if (GetParam().on == On::gpu) require_gpu();
    if (GetParam().path == Path::p2p) cufile_.emplace(true);
  }

  std::uint64_t& own_budget() {
    return GetParam().on == On::gpu ? options_.access.gpu_memory : options_.access.host_memory;
  }
  static void expect_route(const GraphAlgorithm& algorithm) {
    EXPECT_EQ(algorithm.placement().on, GetParam().on);
    EXPECT_EQ(algorithm.path().path, GetParam().path);
  }
  /// `run` returns the memory that it used, and is given less each time, until that is refused.
  void squeeze_budget(const std::function<std::uint64_t()>& run);

  std::mt19937_64 random_{1};
  std::optional<StandInCuFile> cufile_;
  TestMedium medium_{GetParam().medium};
  Namespace ns_ = medium_.create();
  RunOptions options_{.on = GetParam().on, .access = {.path = GetParam().path}};
};

}  // namespace pmgpu::test

#define ON_ALL_ROUTES(suite) \
  INSTANTIATE_TEST_SUITE_P(Routes, suite, testing::ValuesIn(all_routes()), name_of)
