#include <pmgpu/graph_export.hpp>

#include "support/formats/graph_files.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class GraphExportTest : public GraphFileTest {
 protected:
  Graph there_and_back(const Graph& graph, const std::string& name) {
    export_graph(graph, folder_ / name, {.vertices = folder_ / "vertices"});
    const bool could_be_number =
        graph.named() && std::ranges::any_of(graph.names(), [](const auto& text) {
          return std::isdigit(static_cast<unsigned char>(text[0])) != 0;
        });
    return import(folder_ / name, {.vertices = folder_ / "vertices",
                                   .ids = could_be_number ? IdKind::text : IdKind::automatic});
  }
  std::string exported(const Graph& graph, const std::string& name) {
    warnings_ = export_graph(graph, folder_ / name).warnings;
    return read_file(folder_ / name);
  }
  Graph ring_of(const std::vector<std::string_view>& names) {
    std::vector<std::string_view> next = names;
    std::rotate(next.begin(), next.begin() + 1, next.end());
    GraphWriter writer;
    writer.add_named_edges(names, next);
    const std::string name = "ring " + std::to_string(ns_.list().size());
    Transaction tx = ns_.begin();
    writer.write(tx, name);
    tx.commit();
    return {ns_, name};
  }
};

TEST_F(GraphExportTest, RandomGraphsReadBackTheSame) {
  std::mt19937_64 random(6);
  for (int round = 0; round < 12; ++round) {
    PlainGraph plain = random_graph(random, 1 + (random() % 300), 1 + (random() % 2000));
    if (round % 3 == 1) plain.weigh([&] { return static_cast<double>(random() % 70'000); });
    if (round % 3 == 2) plain.weigh([&] { return std::cauchy_distribution()(random) * 1e17; });
    const Graph graph = plain.store(ns_);
    for (const char* name : {"g.el", "g.csv"}) {
      EXPECT_TRUE(decode_stored(there_and_back(graph, name)) == plain.adjacency()) << name;
    }

    std::map<VertexId, VertexId> numbers;
    for (const VertexId id : graph.ids()) numbers.emplace(id, numbers.size() + 1);
    for (auto* ids : {&plain.sources, &plain.targets, &plain.lone_vertices}) {
      for (VertexId& id : *ids) id = numbers.at(id);
    }
    exported(graph, "g.mtx");
    const Graph matrix = import(folder_ / "g.mtx");
    EXPECT_EQ(matrix.directed(), plain.directed);
    EXPECT_TRUE(decode_stored(matrix) == plain.adjacency());
  }
}

TEST_F(GraphExportTest, AnyNameReadsBackTheSame) {
  const std::vector<std::string_view> names{
      "a b",    " pad ", "c,d",  "e;f",  "g|h", "i\tj", "\"",     "'",      "'k'", "\"l\"",
      "#tag",   "% m",   "// n", "=1+1", "'=2", "-o",   "@p",     "+",      "{}",  "é",
      "(1, 2)", "f(x",   "y)",   "007",  "7",   "1.5",  "source", "target", "id"};
  std::mt19937_64 random(7);
  for (std::size_t round = 0; round < 40; ++round) {
    std::vector<std::string_view> some = names;
    std::ranges::shuffle(some, random);
    some.resize(round == 0 ? some.size() : 1 + (round % 4));
    const Graph graph = ring_of(some);
    for (const char* name : {"g.el", "g.csv"}) {
      EXPECT_EQ(by_name(there_and_back(graph, name)), by_name(graph)) << read_file(folder_ / name);
    }
  }
}

TEST_F(GraphExportTest, ASpreadsheetTakesNoNameForAFormula) {
  EXPECT_EQ(exported(ring_of({"=cmd()", "-5"}), "g.csv"),
            "source,target\n-5,\"'=cmd()\"\n\"'=cmd()\",-5\n");
}

TEST_F(GraphExportTest, EveryLineOfARepeatedEdgeComesBack) {
  const fs::path file = folder_.write("paid.txt", "ann bo 100\nann bo 250\nann bo 5\nann bo 5\n");
  const Graph graph = import(file);
  EXPECT_EQ(graph.edges(), 1U);
  EXPECT_EQ(by_name(graph).at("ann").at("bo"), 5);
  EXPECT_EQ(exported(graph, "g.el"), "ann bo 5\nann bo 5\nann bo 100\nann bo 250\n");
  EXPECT_EQ(exported(graph, "g.csv"),
            "source,target,weight\nann,bo,5\nann,bo,5\nann,bo,100\nann,bo,250\n");
  EXPECT_EQ(exported(graph, "g.mtx"),
            "%%MatrixMarket matrix coordinate integer general\n2 2 1\n1 2 5\n");
  EXPECT_NE(warnings_.back().find("the 3 repeats"), std::string::npos);

  const GraphImportOptions undirected{.writer = {.directed = false}};
  const std::string both_ways = exported(import(file, undirected), "g.el");
  EXPECT_EQ(std::ranges::count(both_ways, '\n'), 8);
  EXPECT_EQ(exported(import(folder_ / "g.el", undirected), "again.el"), both_ways);
}

TEST_F(GraphExportTest, WarnsOfWhatAFormatCannotHold) {
  const Graph graph = PlainGraph{.lone_vertices = {9}, .sources = {5}, .targets = {7}}.store(ns_);
  EXPECT_EQ(exported(graph, "g.el"), "5 7\n");
  EXPECT_NE(warnings_.at(0).find("no edge, 1 here"), std::string::npos);
  EXPECT_EQ(exported(graph, "g.mtx"),
            "%%MatrixMarket matrix coordinate pattern general\n3 3 1\n1 2\n");
  EXPECT_NE(warnings_.at(0).find("numbers the vertices from 1"), std::string::npos);
}

TEST(GraphExport, AFailureLeavesTheOldFile) {
  const TestMedium medium(MediumKind::file);
  const TempFolder folder;
  Namespace ns = medium.create();
  const Graph graph = grid_graph(5, 5).store(ns);
  const std::string file = folder.write("g.el", "old");
  EXPECT_FAILS(unsupported_format, ".mtx", export_graph(graph, folder / "g.npy"));
  EXPECT_FAILS(already_exists, "would destroy",
               export_graph(graph, medium.path(), {.format = "csv"}));
  EXPECT_FAILS(invalid_argument, "a file each", export_graph(graph, file, {.vertices = file}));
  ruin(medium, record_of(graph.group().array("out.lists")));
  EXPECT_FAILS(damaged, "'g/out.lists'", export_graph(graph, file));
  EXPECT_EQ(read_file(file), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

}  // namespace
}  // namespace pmgpu::test
