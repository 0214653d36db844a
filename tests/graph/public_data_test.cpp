// PMGPU_TEST_DATA names a folder of public graphs, with their answers in expected.json.

#include <nlohmann/json.hpp>

#include <numeric>

#include <pmgpu/graph_import.hpp>

#include "formats/depth_file.hpp"
#include "support/graphs.hpp"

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
    read_graph(path, options).writer.write(tx, path.filename().string());
    tx.commit();
    return {ns_, path.filename().string()};
  }

  fs::path data_;
};
INSTANTIATE_TEST_SUITE_P(Routes, PublicDataTest, testing::ValuesIn(all_routes()), name_of);

TEST_P(PublicDataTest, EdgeLists) {
  for (const auto& entry : cases("graphs")) {
    SCOPED_TRACE(file(entry, "file"));
    if (entry.at("format") != "edgelist" && entry.at("format") != "konect") {
      EXPECT_THROW(read_graph(file(entry, "file")), Error);
      continue;
    }
    const Graph graph = import(file(entry, "file"));
    Bfs bfs(graph, options_);
    const BfsSummary summary = bfs.run(entry.at("source"));
    std::vector<std::uint32_t> depths = bfs.depths();
    std::erase(depths, Bfs::kUnreached);
    const nlohmann::json found{
        {"vertices", graph.vertices()},
        {"edges", graph.edges()},
        {"weighted", graph.weighted()},
        {"bfs_reached", summary.reached},
        {"bfs_max_depth", summary.max_depth},
        {"bfs_depth_sum", std::accumulate(depths.begin(), depths.end(), 0U)}};
    for (const auto& [key, value] : found.items()) EXPECT_EQ(value, entry.at(key)) << key;
  }
  EXPECT_GE(ns_.list().size(), 6U);
}

TEST_P(PublicDataTest, Graphalytics) {
  const TempFolder folder;
  for (const auto& entry : cases("graphalytics")) {
    if (entry.at("algorithm") != "bfs") continue;
    const Graph graph =
        import(file(entry, "edges_file"), {.vertices_file = file(entry, "vertices_file"),
                                           .writer = {.directed = entry.at("directed")}});
    Bfs bfs(graph, options_);
    bfs.run(entry.at("params").at("source"));
    write_depths(folder / "depths", graph.ids(), bfs.depths());
    std::string expected = read_file(file(entry, "expected_file"));
    if (!expected.ends_with('\n')) expected += '\n';
    EXPECT_EQ(read_file(folder / "depths"), expected);
  }
  EXPECT_GE(ns_.list().size(), 3U);
}

}  // namespace
}  // namespace pmgpu::test
