#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include "support/formats/graph_files.hpp"

namespace pmgpu::test {
namespace {

std::string gzip(std::string text) {
  std::string packed((2 * text.size()) + 1024, '\0');
  isal_zstream stream{};
  isal_deflate_stateless_init(&stream);
  stream.gzip_flag = IGZIP_GZIP;
  stream.end_of_stream = 1;
  stream.next_in = reinterpret_cast<std::uint8_t*>(text.data());
  stream.avail_in = static_cast<std::uint32_t>(text.size());
  stream.next_out = reinterpret_cast<std::uint8_t*>(packed.data());
  stream.avail_out = static_cast<std::uint32_t>(packed.size());
  EXPECT_EQ(isal_deflate_stateless(&stream), COMP_OK);
  return packed.substr(0, stream.total_out);
}

std::string zstd(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  return packed.substr(0, ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
}

std::string utf16(const std::string& ascii) {
  std::string wide = "\xff\xfe";
  for (const char c : ascii) wide += {c, '\0'};
  return wide;
}

using EdgeListTest = GraphFileTest;

TEST_F(EdgeListTest, FilesAsPeopleSaveThemReadAlike) {
  const Adjacency expected{{10, {{20, 0}}}, {20, {{-3, 0}}}, {-3, {}}};
  for (const std::string text : {
           "10 20\n20 -3\n",
           "10 20\r\n20 -3",
           "10 20\r20 -3\r",
           "10 20\r\r\n20 -3\r\r\n\x1a",
           "\357\273\27710\t20\n20\t-3\n",
           "  10   20  \n\n \t\n20\t\t-3\n",
           "10,20\n,\n20, -3\n",
           "10;20;\n20 ; -3;\n",
           "10|20\n20|-3\n",
           "\"10\",\"20\"\n'20','-3'\n",
           "# a\n% b\n// c\n10 20 # d\n# e\n20 -3\n",
           "My network, 2024\n\nfrom,to\n10,20\nfrom,to\n20,-3\n",
           "sep=;\nu;v\n10;20\n20;-3\n",
           "3\n10 20\n20 -3\n",
           "Target,Source\n20,10\n-3,20\n",
           "kind,Target,Source\nroad,20,10\n,-3,20\n",
           "note\tfrom\tto\n\t10\t20\na b, c\t20\t-3\n",
           "to\tfrom\tnote\n20\t10\t\n-3\t20\tx\n",
           "Edges from source to target\n10 20\n20 -3\n",
           ",u,v\n0,10,20\n1,20,-3\n",
           "\tu\tv\n0\t10\t20\n1\t20\t-3\n",
           "\"u\" \"v\"\n\"1\" 10 20\n\"2\" 20 -3\n",
           "id,node1,node2\n0,10,20\n1,20,-3\n",
           "Unnamed: 0,a,b\n0,10,20\n1,20,-3\n",
           ",0,1\n0,10,20\n1,20,-3\n",
           ":START_ID,since:int,:END_ID,:TYPE\n10,2010,20,KNOWS\n20,2015,-3,KNOWS\n",
           "1.000e+01 2.000e+01\n+20 -3.0\n",
           "10 20 {}\n20 -3 {}\n",
           "10,20,\"a, b\"\n20,-3,c\n",
           "10,20,\"a\n1,2\"\n20,-3,c\n",
           "10,20 # a,\"b\n20,-3 # c\"\n",
       }) {
    EXPECT_EQ(read(text), expected) << text;
  }
  EXPECT_EQ(read(utf16("10 20\r\n20 -3\r\n")), expected);
}

TEST_F(EdgeListTest, FindsTheWeights) {
  const Adjacency expected{{1, {{2, 0.5}}}, {2, {{1, 7}}}};
  for (const char* text :
       {"1 2 0.5\n2 1 7\n1 2 3\n", "weight,target,source\n0.5,2,1\n7,1,2\n", "1;2;0,5\n2;1;7\n",
        "1\t2 5e-1 99\n2 1\t7\n", "Source,Target,Type,Weight\n1,2,a,0.5\n2,1,b,7\n",
        "1,2,\"0,5\"\n2,1,7\n",
        "1 2 {'weight': 0.5}\n2 1 {'kind': 'a b', 'weight': 7, 'n': 1}\n"}) {
    EXPECT_EQ(read(text), expected) << text;
  }
  const std::string text = "u\tv\tcity\tkm\n1\t2\tNew York\t0.5\n2\t1\t\t7\n";
  EXPECT_EQ(read(text, {.weight_column = "KM"}), expected);
  EXPECT_EQ(read(text, {.weight_column = "4"}), expected);
  EXPECT_EQ(read("1 2 9\n2 1\n", {.weight_column = "none"}).at(1).at(2), 0);
  EXPECT_FAILS(bad_input, "one of 'u', 'v', 'city', 'km'", read(text, {.weight_column = "m"}));
  EXPECT_FAILS(bad_input, "holds vertex ids", read(text, {.weight_column = "2"}));
}

TEST_F(EdgeListTest, ProseNamesNoColumns) {
  const Adjacency expected{{10, {{20, 5}}}, {20, {{30, 6}}}, {30, {}}};
  for (const std::string above :
       {"# columns: source target weight", "# columns source target weight", "# weight in km",
        "# weight means distance", "# from node to node", "# from source to target",
        "# source to target weight", "# source -> target weight", "# roads with their weight",
        "# the source and target", "% source, target and weight", "% 2 3 3", "# my road graph",
        "# source target (and weight)", "% asym posweighted\n% 2 3 3"}) {
    for (const char* edges : {"\n10 20 5\n20 30 6\n", "\n10 20 5 1999\n20 30 6 2000\n"}) {
      EXPECT_EQ(read(above + edges), expected) << above;
      EXPECT_EQ(warnings_, std::vector<std::string>()) << above;
    }
  }
  EXPECT_EQ(read("columns: source target weight\n10 20 5 1999\n20 30 6 2000\n"), expected);
  EXPECT_EQ(read("weight in km\n10 20 5\n20 30 6\n"), expected);
  EXPECT_EQ(read("# weight, in km, rounded\n10,20,5\n20,30,6\n"), expected);
}

TEST_F(EdgeListTest, ACommentOfNamesAloneIsAHeader) {
  const Adjacency expected{{10, {{20, 5}}}, {20, {}}};
  for (const char* text :
       {"# target source weight\n20 10 5\n", "# source target stars weight\n10 20 4 5\n",
        "# id from to weight\n0 10 20 5\n", "# i j time weight\n10 20 1999 5\n",
        "#road no,to,from,weight\n7,20,10,5\n"}) {
    EXPECT_EQ(read(text), expected) << text;
  }
  EXPECT_EQ(read("# a b year km\n10 20 1999 5\n", {.weight_column = "km"}), expected);

  const std::string unclear = "# road source target weight\n10 20 5 1999\n";
  EXPECT_FAILS(bad_input, "line 1: the comment 'road source target weight' may", read(unclear));
  EXPECT_EQ(read(unclear, {.header = false}), expected);
  EXPECT_EQ(read(unclear, {.header = true}).at(20).at(5), 1999);
  EXPECT_EQ(read("#gene,disease,score\n10,20,5\n", {.header = true}), expected);
  EXPECT_EQ(read("# my road graph\n0 1 2\n10 20 5\n", {.header = true}), expected);
  EXPECT_EQ(read(unclear, {.source_column = "source", .target_column = "target"}).at(20).at(5),
            1999);
}

TEST_F(EdgeListTest, AWeightIsReadOrRefused) {
  const Adjacency expected{{0, {{1, 4.5}}}, {1, {}}};
  for (const char* text :
       {"0 1 {'weight': np.float64(4.5)}", "0\t1\t{'weight': np.float32(4.5)} # a",
        "0 1 {'weight': Decimal('4.5')} ", "0 1 {u'Weight': '4.5'}", "0 1 {\"weight\": 4.5}",
        "0,1,\"{'a': 1, 'weight': 4.5}\"", R"(0,1,"{""a"": 1, ""weight"": 4.5}")",
        "0 1 {'old': {'weight': 9}, 'note': \"it's 'weight': 8\", 'weight': 4.5}",
        "0 1 {'weight': array(4.5, dtype=float32)}", "0 1 {1: ['('], 'weight': 4.5}",
        "0 1 np.float64(4.5)"}) {
    EXPECT_EQ(read(text), expected) << text;
  }
  for (const std::string weight :
       {"None", "'heavy'", "Fraction(9, 2)", "[4, 5]", "np.float64(nan)"}) {
    const std::string text = "0 1 {'weight': " + weight + "}\n";
    EXPECT_FAILS(bad_input, "line 1: the weight", read(text)) << weight;
    EXPECT_EQ(read(text, {.weight_column = "none"}).at(0).at(1), 0);
  }
  for (const std::string weight :
       {"$5", "5 €", "12%", "4.5km", "1,234.5", "1.234,5", "−3", "[4.5]"}) {
    EXPECT_FAILS(bad_input, "line 1: the weight", read("0\t1\t" + weight)) << weight;
  }
  EXPECT_FAILS(bad_input, "cut short", read("0 1 {'weight': 4.5"));
  for (const std::string other : {"2024-01-02", "1.2.2024", "10.0.0.1", "A5", "12:30"}) {
    EXPECT_EQ(read("0\t1\t" + other).at(0).at(1), 0) << other;
  }
}

TEST_F(EdgeListTest, APointAmongDecimalCommasIsNotTakenForOne) {
  std::string many;
  for (int line = 0; line < 1500; ++line) many += "1;2;7\n";
  expect_refused("edges.txt",
                 {{"1;2;4,5\n2;3;1.200\n", "line 2: the weights have '4,5' and '1.200'"},
                  {"a\tb\t1.200\nb\tc\t4,5\n", "line 2: the weights have"},
                  {many + "1;2;4,5\n2;3;1.200\n", "line 1502: the weights have"},
                  {"1;2;4,5\n" + many + "2;3;1.200\n", "line 1502: the weights have"}});
}

TEST_F(EdgeListTest, TwoSpellingsOfANumberDoNotMergeUnasked) {
  EXPECT_FAILS(bad_input, "line 2: '007' and '7' are one number", read("007 1\n7 2\n"));
  EXPECT_EQ(read("007 1\n7 2\n", {.ids = IdKind::integer}).at(7).size(), 2U);
}

TEST_F(EdgeListTest, ABadLineIsNamedWithItsNumber) {
  expect_refused(
      "edges.txt",
      {{"1 2\r\n\r\n3 x\r\n", "line 3: 'x' is not a vertex id"},
       {"1,2\n#N/A,3\n", "line 2: '#N/A' is not a vertex id"},
       {"from,to\n#DIV/0!,3\n1,2\n", "line 2: '#DIV/0!' is not a vertex id"},
       {"1\t2\n#REF!\t3\n", "line 2: '#REF!' is not a vertex id"},
       {"1 2\n#VALUE! 3\n", "line 2: '#VALUE!' is not a vertex id"},
       {"1 2\n3\n", "line 2: an edge needs two vertex ids"},
       {"1,2,5\n3,,5\n", "line 2: an edge needs two vertex ids"},
       {"1 x\n3 4\n", "line 1: 'x' is not a vertex id"},
       {"x 1\n3 4\n", "line 1: 'x' is not a vertex id"},
       {"1 2\n1.5 2\n", "line 2: '1.5'"},
       {"1 2\n1 18446744073709551616\n", "line 2: '18446744073709551616' is not a vertex id"},
       {"1 2\n\x1b[2J 2\n", R"('\x1b[2J')"},
       {"1 2 3\n4 5\n", "line 2: the weight in column 3 is missing"},
       {"1 2\n4 5 6\n", "line 2: column 3 holds a weight here"},
       {"1 2 nan\n", "not a plain number"},
       {"1 2 1,234\n", "'1,234', not a plain number"},
       {"# nothing\n", "holds no edges"},
       {"", "holds no edges"},
       {"1 2\n" + std::string(2_MiB, '7'), "line 2: it is longer than the limit"}});
}

TEST_F(EdgeListTest, LinesFarIntoAFileReadAsTheFirstDo) {
  const auto after_many = [](const std::string& first, const std::string& last) {
    std::string text;
    for (int line = 0; line < 40'000; ++line) text += first;
    return text + last;
  };
  for (const std::string last :
       {"3 4 5", "3,4,5.0,x", "3\t4\t5e0\r\n", " 3  4 +5 # a", "3;4;5,0", "3.0 04 5 6"}) {
    EXPECT_EQ(read(after_many("1 2 1\n", last)).at(3), (std::map<VertexId, double>{{4, 5}}))
        << last;
  }
  expect_refused("edges.txt", {{after_many("1 2 1\n", "3 4 5x"), "line 40001: the weight"},
                               {after_many("1 2 1\n", "3 4"), "line 40001: the weight"},
                               {after_many("1 2\n", "3 4 5"), "line 40001: column 3"},
                               {after_many("1 2\n", "3 4x"), "line 40001: '4x'"}});
}

TEST_F(EdgeListTest, DecimalWeightsOfAnyLengthAreRoundedToTheNearest) {
  std::mt19937_64 random(1);
  std::string text;
  std::map<VertexId, double> expected;
  for (VertexId target = 1; target <= 20'000; ++target) {
    std::string weight = std::to_string(random()).substr(0, 1 + (random() % 19));
    weight.insert(1 + (random() % weight.size()), ".");
    expected[target] = std::stod(weight);
    text.append("0 ").append(std::to_string(target)).append(" ").append(weight).append("\n");
  }
  EXPECT_TRUE(read(text).at(0) == expected);
}

TEST_F(EdgeListTest, WarnsOfSkippedLinesAndOfACommentThatSaysUndirected) {
  const std::string text = "# Undirected graph\nnd nw\n1 2\n";
  read(text);
  ASSERT_EQ(warnings_.size(), 2U);
  EXPECT_NE(warnings_[0].find("line 2: skipped 'nd nw'"), std::string::npos);
  EXPECT_NE(warnings_[1].find("--undirected"), std::string::npos);
  EXPECT_EQ(read(text, {.writer = {.directed = false}}).at(2).size(), 1U);
  EXPECT_EQ(warnings_.size(), 1U);
}

TEST_F(EdgeListTest, OtherFormatsAreRefusedRatherThanMisread) {
  EXPECT_FAILS(unsupported_format, "Pajek", read("*Vertices 2\n*Arcs\n1 2\n"));
  EXPECT_FAILS(unsupported_format, "Graphviz", read("a -> b\n", {}, "a.dot.gz"));
  EXPECT_FAILS(unsupported_format, "'gexf' is unknown", read("1 2\n", {.format = "gexf"}));
  EXPECT_FAILS(unsupported_format, "binary", read(std::string("1 2\0", 4)));
  EXPECT_EQ(read("2 1\n", {.format = "edgelist"}, "a.graph").size(), 2U);
}

TEST_F(EdgeListTest, CompressedFilesReadWholeOrNotAtAll) {
  std::mt19937_64 random(1);
  const PlainGraph plain = random_graph(random, 1000, 40'000);
  std::string text;
  for (std::size_t i = 0; i < plain.sources.size(); ++i) {
    text += std::to_string(plain.sources[i]) + ' ' + std::to_string(plain.targets[i]) + "\r\n";
  }
  const Adjacency expected =
      PlainGraph{.sources = plain.sources, .targets = plain.targets}.adjacency();
  EXPECT_TRUE(read(gzip(utf16(text))) == expected);
  for (const auto& pack : std::vector<std::function<std::string(std::string)>>{gzip, zstd}) {
    const std::string two_parts = pack(text.substr(0, 777)) + pack(text.substr(777));
    EXPECT_TRUE(read(two_parts) == expected);
    for (const std::size_t lost : {1, 9, 20'000}) {
      EXPECT_FAILS(bad_input, "cut short", read(two_parts.substr(0, two_parts.size() - lost)));
    }
  }
  std::string corrupt = gzip(text);
  corrupt[corrupt.size() - 6] ^= 1;
  EXPECT_FAILS(bad_input, "corrupt", read(corrupt));
}

TEST_F(EdgeListTest, AVertexFileAddsIsolatedVertices) {
  const Adjacency expected{{1, {{2, 0}}}, {2, {}}, {9, {}}};
  EXPECT_EQ(read("1 2\n", {.vertices = folder_.write("v", "id,name\r\n9,x\r\n\r\n1,y\r\n")}),
            expected);
  for (const char* text : {",id\n0,9\n", "\tid\n0\t9\n", "\t0\n0\t9\n", "# a\n\tid\tage\n0\t9\t\n",
                           "Unnamed: 0\tid\n0\t9\n", "\tid\n\t9\n", "\tid\n9\n", "\t9\n1\t5\n"}) {
    EXPECT_EQ(read("1 2\n", {.vertices = folder_.write("v", text)}), expected) << text;
  }
  EXPECT_FAILS(bad_input, "line 2: 'x'", read("1 2\n", {.vertices = folder_.write("v", "9\nx\n")}));
}

TEST_F(EdgeListTest, RowNumbersThatHaveNoHeadingAreNoVertices) {
  const auto with = [&](const char* text) {
    return read("1 2\n", {.vertices = folder_.write("v", text)});
  };
  const Adjacency expected{{1, {{2, 0}}}, {2, {}}, {8, {}}, {9, {}}};
  for (const char* text :
       {"\"id\"\n\"3\" 9\n\"7\" 8\n", "\"x\"\n\"1\"\t9\n\"2\"\t8\n", "\"x\"\n\"1\",9\n\"2\",8\n",
        "x\n1 9\n2 8\n", " id\n0 9\n1 8\n", " 0\n0 9\n1 8\n", "# a\n id age\n0 9 5\n1 8 6\n",
        "Vertices\n9 a\n8 b\n"}) {
    EXPECT_EQ(with(text), expected) << text;
  }
  EXPECT_FAILS(bad_input, "row numbers or the vertices", with("id\n1 9\n2 8\n"));
}

}  // namespace
}  // namespace pmgpu::test
