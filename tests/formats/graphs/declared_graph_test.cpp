#include "support/formats/graph_files.hpp"

namespace pmgpu::test {
namespace {

class DeclaredGraphTest : public GraphFileTest {
 protected:
  static std::string matrix(const std::string& kind, const std::string& rest) {
    return "%%MatrixMarket matrix coordinate " + kind + "\n" + rest;
  }

  const Adjacency one_way_{{1, {{2, 5}}}, {2, {{4, 7}}}, {3, {}}, {4, {}}};
  const Adjacency both_ways_{{1, {{2, 5}}}, {2, {{1, 5}, {4, 7}}}, {3, {}}, {4, {{2, 7}}}};
  const Adjacency unweighted_{{1, {{2, 0}}}, {2, {{1, 0}, {4, 0}}}, {3, {}}, {4, {{2, 0}}}};
};

TEST_F(DeclaredGraphTest, MatrixMarket) {
  EXPECT_EQ(read(matrix("integer general", "% a\n\n4 4 2\n1 2 5\n%\n2 4 7")), one_way_);
  EXPECT_EQ(read(matrix("Real General\r", " 4\t4  2\r\n1 2 5.0e0\r\n\r\n2 4 7 x\r\n")), one_way_);
  EXPECT_EQ(read(matrix("real symmetric", "4 4 2\n2 1 5\n4 2 7\n")), both_ways_);
  EXPECT_EQ(read(matrix("pattern symmetric", "4 4 2\n2 1\n2 4\n")), unweighted_);
  EXPECT_EQ(read(matrix("real skew-symmetric", "2 2 1\n2 1 5\n")),
            (Adjacency{{1, {{2, -5}}}, {2, {{1, 5}}}}));
  const std::string complex = matrix("complex hermitian", "4 4 2\n2 1 1 1\n4 2 1 1\n");
  EXPECT_EQ(read(complex, {.weight_column = "none"}), unweighted_);
  EXPECT_FAILS(unsupported_format, "--weight-column none", read(complex));
  EXPECT_FAILS(unsupported_format, "dense", read("%%MatrixMarket matrix array real general\n"));
  EXPECT_EQ(read(matrix("pattern general", "0 0 0\n")), Adjacency{});

  const auto real = [](const std::string& rest) { return matrix("real general", rest); };
  expect_refused(
      "a.mtx",
      {{real("2 2 2\n1 2 1\n"), "line 2: the header declares 2 edges, but the file ends after 1"},
       {real("2 2 1\n1 2 1\n2 1 1\n"), "line 4 has one more"},
       {real("4000000000 4000000000 999999999999999\n1 2 1\n"), "ends after 1"},
       {real("5000000000 5000000000 0\n"), "more than the limit"},
       {real("2 2 1\n0 1 1\n"), "line 3: there is no vertex 0"},
       {real("2 2 1\n1 2\n"), "line 3: an edge needs two vertices and a weight"},
       {real("2 2 1\n1 2 inf\n"), "line 3: the weight is 'inf'"},
       {real("2 3 1\n1 2 1\n"), "square"},
       {real("2 2 -1\n"), "'-1' is not a count"},
       {real(""), "ends before the size"},
       {matrix("real", "1 1 0\n"), "line 1: the banner"},
       {"2 2 1\n1 2 1\n", "no %%MatrixMarket banner"}});
}

TEST_F(DeclaredGraphTest, MatrixEntriesAddUp) {
  EXPECT_EQ(read(matrix("real general", "4 4 3\n1 2 2\n2 4 7\n1 2 3\n")), one_way_);
  EXPECT_EQ(read(matrix("real symmetric", "4 4 4\n2 1 2\n1 2 3\n4 2 9\n4 2 -2\n")), both_ways_);
  EXPECT_EQ(read(matrix("integer symmetric", "1 1 2\n1 1 200\n1 1 100\n")).at(1).at(1), 300);
  EXPECT_EQ(read(matrix("real skew-symmetric", "2 2 3\n2 1 4\n2 2 9\n2 1 1\n")),
            (Adjacency{{1, {{2, -5}}}, {2, {{1, 5}, {2, 9}}}}));
}

TEST_F(DeclaredGraphTest, MatrixMarketAsOtherProgramsWriteIt) {
  EXPECT_EQ(read(matrix("unsigned-integer general", "%\n4 4 2\n1 2 5\n2 4 7\n")), one_way_);
  for (const char* format : {"", "edgelist"}) {
    EXPECT_EQ(read(matrix("pattern symmetric", "%4 4 2\n2 1\n4 2\n"), {.format = format}),
              unweighted_);
    for (const char* size : {"% 4 4 2\n", "%%4 4 2\n% a\n", "%4 4 2\n4 4 2\n", "%9 9 9\n4 4 2\n"}) {
      EXPECT_EQ(read(matrix("real general", size) + "1 2 5\n2 4 7\n", {.format = format}), one_way_)
          << size;
    }
  }
  EXPECT_EQ(read(matrix("integer general", "%2 2 2\n1 1 1\n1 2 7\n")),
            (Adjacency{{1, {{1, 1}, {2, 7}}}, {2, {}}}));
  const std::string no_size = matrix("pattern symmetric", "2 1\n");
  EXPECT_FAILS(bad_input, "--format edgelist", read(no_size));
  EXPECT_EQ(read(no_size, {.format = "edgelist"}), (Adjacency{{1, {{2, 0}}}, {2, {{1, 0}}}}));
  EXPECT_FAILS(bad_input, "ends after 1", read(matrix("pattern general", "%4 4 2\n2 1\n")));
}

TEST_F(DeclaredGraphTest, Dimacs) {
  EXPECT_EQ(read("c roads\nc\np sp 4 3\na 1 2 9\nc x\n\na 2 4 7\na 1 2 5\n"), one_way_);
  EXPECT_EQ(read("p max 4 2\rn 1 s\rn 4 t\ra\t1\t2\t5\ra 2 4 7"), one_way_);
  EXPECT_EQ(read("p edge 4 2\ne 1 2\ne 4 2\n"), unweighted_);
  EXPECT_EQ(read("p tw 4 2\n1 2\n2 4\n", {}, "a.gr"), unweighted_);
  EXPECT_FAILS(unsupported_format, "'aux'", read("p aux sp co 1\nv 1 -7 4\n"));
  EXPECT_FAILS(invalid_argument, "1 to n",
               read("p sp 1 0\n", {.vertices = folder_.write("v", "7")}));
  EXPECT_FAILS(unsupported_format, "'cnf'", read("p cnf 1 1\n1 0\n"));
  expect_refused("a.gr", {{"p sp 2 2\na 1 2 1\n", "line 1: the header declares 2 edges"},
                          {"p sp 2 1\na 1 3 1\n", "line 2: there is no vertex 3"},
                          {"p sp 2 1\nx 1 2 1\n", "line 2: 'x 1 2 1' is no comment"},
                          {"p sp 2 1\na\n", "line 2: an edge needs two vertices"},
                          {"p sp 2 0\np sp 2 0\n", "line 2: a file has one problem line"},
                          {"a 1 2 1\n", "line 1: an edge comes before the problem line"},
                          {"c nothing\n", "no problem line"}});
}

TEST_F(DeclaredGraphTest, Metis) {
  const auto metis = [&](const std::string& text) { return read(text, {}, "a.graph"); };
  EXPECT_EQ(metis("% a\n4 2\n2\n% b\n1 4 \n\n2\n\n\n"), unweighted_);
  EXPECT_EQ(metis("4 2 001\r\n2 5\r\n1 5\t4 7\r\n\r\n2 7"), both_ways_);
  EXPECT_EQ(metis("4 2 10\n9 2\n9 1 4\n9\n9 2\n"), unweighted_);
  EXPECT_EQ(metis("4 2 111 2\n1 8 9 2 5\n1 8 9 1 5 4 7\n1 8 9\n1 8 9 2 7\n"), both_ways_);
  EXPECT_TRUE(warnings_.empty());

  std::string hub = "200001 200000\n";
  for (int leaf = 2; leaf <= 200'001; ++leaf) hub += std::to_string(leaf) + ' ';
  for (int leaf = 2; leaf <= 200'001; ++leaf) hub += "\n1";
  EXPECT_EQ(import(folder_.write("hub.graph", hub)).edges(), 400'000U);

  expect_refused("a.graph", {{"3 1\n2\n1\n", "line 1: the header declares 3 vertices"},
                             {"2 1\n2\n1\n1\n", "line 4 has one more"},
                             {"2 2\n2\n1\n", "the lists have 2 neighbours"},
                             {"4000000000 1\n2\n1\n", "ends after 2"},
                             {"2 1\n3\n1\n", "line 2: there is no vertex 3"},
                             {"2 1 1\n2 5\n1\n", "line 3: it has 1 numbers"},
                             {"2 1 7\n", "line 1: a METIS header is"}});
}

TEST_F(DeclaredGraphTest, Konect) {
  EXPECT_EQ(read("% asym posweighted\n% 2 4 4\n1 2  5 1100\n2 4  7 1200\n").at(2), one_way_.at(2));
  EXPECT_FAILS(bad_input, "line 2: the header declares 3 edges, but the file has 1",
               read("% asym unweighted\n% 3 2 2\n1 2\n"));
  EXPECT_EQ(read("% sym posweighted\n% 2 3 3\n1 2 5\n2 4 7\n").at(2), both_ways_.at(2));
  EXPECT_FAILS(unsupported_format, "bipartite", read("% bip unweighted\n1 1\n"));
}

TEST_F(DeclaredGraphTest, AdjacencyLists) {
  EXPECT_EQ(read("# a\n1 2\n2: 1\t4\n\n3\n4,2\n", {}, "a.adj"), unweighted_);
  expect_refused("a.adj", {{"1 2\n2 x\n", "line 2: 'x' is not a vertex id"}});
}

}  // namespace
}  // namespace pmgpu::test
