// PMGPU_TEST_DATA names a folder of public graphs, with their answers in expected.json.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>

#include <pmgpu/components.hpp>
#include <pmgpu/graph_import.hpp>
#include <pmgpu/pagerank.hpp>
#include <pmgpu/sssp.hpp>

#include "formats/graphs/vertex_values.hpp"
#include "support/graph/graphs.hpp"

namespace pmgpu::test {
namespace {

class PublicDataTest : public RouteTest {
 protected:
  void SetUp() override {
    const char* const folder = std::getenv("PMGPU_TEST_DATA");
    if (folder == nullptr) GTEST_SKIP() << "PMGPU_TEST_DATA is not set";
    data_ = folder;
    RouteTest::SetUp();
  }

  [[nodiscard]] nlohmann::json cases(const char* section) const {
    return nlohmann::json::parse(read_file(data_ / "expected.json")).at(section);
  }

  [[nodiscard]] fs::path file(const nlohmann::json& entry, const char* key) const {
    return data_ / entry.at(key).get<std::string>();
  }

  Graph import(const fs::path& path, const GraphImportOptions& options = {}) {
    Transaction tx = ns_.begin();
    if (ns_.contains("g")) tx.remove("g");
    read_graph(path, options).writer.write(tx, "g");
    tx.commit();
    return {ns_, "g"};
  }

  static VertexId vertex(const Graph& graph, const nlohmann::json& id) {
    return graph.find(id.is_string() ? id.get<std::string>() : id.dump());
  }

  void expect_counts(const Graph& graph, const nlohmann::json& entry) const {
    Bfs bfs(graph, options_);
    const BfsSummary summary = bfs.run(vertex(graph, entry.at("source")));
    std::vector<std::uint32_t> depths = bfs.depths();
    std::erase(depths, Bfs::kUnreached);
    const ComponentsSummary components = Components(graph, options_).run();
    const nlohmann::json found{{"vertices", graph.vertices()},
                               {"edges", graph.edges()},
                               {"directed", graph.directed()},
                               {"weighted", graph.weighted()},
                               {"bfs_reached", summary.reached},
                               {"bfs_max_depth", summary.max_depth},
                               {"bfs_depth_sum", std::accumulate(depths.begin(), depths.end(), 0U)},
                               {"wcc_components", components.components},
                               {"wcc_largest", components.largest}};
    for (const auto& [key, value] : found.items()) EXPECT_EQ(value, entry.at(key)) << key;
  }

  void expect_distances(const Graph& graph, const nlohmann::json& entry) const {
    Sssp sssp(graph, options_);
    const double farthest = sssp.run(vertex(graph, entry.at("source"))).max_distance;
    double sum = 0;
    for (const double distance : sssp.distances()) sum += std::isinf(distance) ? 0 : distance;
    EXPECT_NEAR(farthest, entry.at("sssp_max"), 1e-12 * farthest);
    EXPECT_NEAR(sum, entry.at("sssp_sum"), 1e-12 * sum);
  }

  void expect_top_scores(const Graph& graph, const nlohmann::json& top) const {
    PageRank pagerank(graph, options_);
    pagerank.run();
    const std::vector<double> scores = pagerank.scores();
    const std::vector<VertexId> ids = graph.ids();
    std::vector<double> best = scores;
    std::ranges::sort(best, std::greater());
    for (std::size_t place = 0; place < top.size(); ++place) {
      const auto rank = std::ranges::find(ids, vertex(graph, top[place][0])) - ids.begin();
      EXPECT_NEAR(scores.at(rank), top[place][1], 1e-12);
      EXPECT_NEAR(best.at(place), top[place][1], 1e-12);
    }
  }

  [[nodiscard]] VertexValues compute(const Graph& graph, const std::string& algorithm,
                                     const nlohmann::json& parameters) const {
    if (algorithm == "bfs") {
      Bfs bfs(graph, options_);
      bfs.run(parameters.at("source"));
      return depths_as_values(bfs.depths());
    }
    if (algorithm == "sssp") {
      Sssp sssp(graph, options_);
      sssp.run(parameters.at("source"));
      return {sssp.distances()};
    }
    if (algorithm == "pr") {
      PageRank pagerank(graph, options_);
      pagerank.run({.damping = parameters.at("damping"),
                    .iterations = parameters.at("iterations").get<std::uint32_t>()});
      return {pagerank.scores()};
    }
    Components components(graph, options_);
    components.run();
    return {components.labels(), true};
  }

  fs::path data_;
};
ON_ALL_ROUTES(PublicDataTest);

std::map<VertexId, std::string> values_in(const fs::path& path) {
  std::map<VertexId, std::string> values;
  std::ifstream lines(path);
  for (VertexId id = 0; lines >> id;) lines >> values[id];
  return values;
}

TEST_P(PublicDataTest, Graphs) {
  ASSERT_FALSE(cases("graphs").empty());
  for (const auto& entry : cases("graphs")) {
    SCOPED_TRACE(file(entry, "file"));
    const Graph graph = import(file(entry, "file"));
    expect_counts(graph, entry);
    if (entry.contains("sssp_max")) expect_distances(graph, entry);
    expect_top_scores(graph, entry.at("pagerank_top5"));
  }
}

TEST_P(PublicDataTest, Graphalytics) {
  const TempFolder folder;
  ASSERT_FALSE(cases("graphalytics").empty());
  for (const auto& entry : cases("graphalytics")) {
    SCOPED_TRACE(file(entry, "expected_file"));
    const Graph graph = import(
        file(entry, "edges_file"),
        {.vertices = file(entry, "vertices_file"), .writer = {.directed = entry.at("directed")}});
    const VertexValues values = compute(graph, entry.at("algorithm"), entry.at("params"));
    write_values(folder / "values", graph, values);
    const auto found = values_in(folder / "values");
    const auto expected = values_in(file(entry, "expected_file"));
    ASSERT_EQ(found.size(), expected.size());
    for (const auto& [id, text] : expected) {
      if (found.at(id) == text) continue;
      ASSERT_TRUE(std::holds_alternative<std::vector<double>>(values.values)) << id;
      EXPECT_NEAR(std::stod(found.at(id)), std::stod(text), 1e-4 * std::stod(found.at(id))) << id;
    }
  }
}

}  // namespace
}  // namespace pmgpu::test
