#include <random>

#include "support/formats/graph_files.hpp"

namespace pmgpu::test {
namespace {

using NamedEdgesTest = GraphFileTest;

TEST_F(NamedEdgesTest, FilesAsPeopleSaveThemReadAlike) {
  const NamedAdjacency expected{{"ann", {{"bob", 0}}}, {"bob", {{"cé", 0}}}, {"cé", {}}};
  for (const std::string text : {
           "ann bob\nbob cé\n",
           "\357\273\277ann\tbob\r\nbob\tcé",
           "  ann   bob \r\r bob\t\tcé\r",
           "ann,bob\n,\nbob, cé\n",
           "ann;bob;\nbob ; cé;\n",
           "ann|bob\nbob|cé\n",
           "\"ann\",\"bob\"\n'bob','cé'\n",
           "# who knows whom\nann bob # since school\n% b\nbob cé\n",
           "Friends\n\nfrom,to\nann,bob\nfrom,to\nbob,cé\n",
           "sep=;\nSource;Target\nann;bob\nbob;cé\n",
           "note,Target,Source\n\"two\nlines\",bob,ann\n,cé,bob\n",
           ",u,v\n0,ann,bob\n1,bob,cé\n",
           "\"from\" \"to\"\n\"1\" \"ann\" \"bob\"\n\"3\" \"bob\" \"cé\"\n",
           ":START_ID(Person),role,:END_ID(Person),:TYPE\nann,x,bob,KNOWS\nbob,y,cé,KNOWS\n",
           "day|Person1Id|Person2Id\nMon|ann|bob\nTue|bob|cé\n",
           "source_name,source_id,target_id,target_name\nann,a,b,bob\nbob,b,c,cé\n",
           "#kind\tnode1\tnode2\nx\tann\tbob\ny\tbob\tcé\n",
           "source,target,tags\nann,bob,x;y\nbob,cé,y;z\n",
           "Friends\nsource,target,tags\nann,bob,x;y\nbob,cé,y;z\n",
           "Friends; 2024,,\n\nsource,target,tags\nann,bob,x;y\nbob,cé,y;z\n",
           "ann;bob;x,y\nbob;cé;y,from,to\n",
           "node1 node2\nann bob\nbob cé\n",
           "ann bob {}\nbob cé {'a': 1, 'b': 2}\n",
       }) {
    EXPECT_EQ(read_names(text), expected) << text;
  }
}

TEST_F(NamedEdgesTest, NamesKeepTheirBlanksQuotesAndZeros) {
  EXPECT_EQ(
      read_names("from,to,km\nNew York,\"Paris, \"\"TX\"\"\",2.5\n's-Hertogenbosch,New York,7\n"),
      (NamedAdjacency{{"New York", {{"Paris, \"TX\"", 2.5}}},
                      {"Paris, \"TX\"", {}},
                      {"'s-Hertogenbosch", {{"New York", 7}}}}));
  EXPECT_EQ(read_names("gi|1 gi|2\ngi|2 gi|1\n").at("gi|1").count("gi|2"), 1U);
  EXPECT_EQ(read_names("007 7\n", {.ids = IdKind::text}),
            (NamedAdjacency{{"007", {{"7", 0}}}, {"7", {}}}));
}

TEST_F(NamedEdgesTest, ATupleIsOneName) {
  for (const char* text : {"(0, 0) (0, 1)\n", "(0, 0),(0, 1)\n", "(0, 0)\t(0, 1)\n",
                           "(0, 0), (0, 1)\n", "(0, 0) (0, 1) {'at': (1, 2)}\n"}) {
    EXPECT_EQ(read_names(text), (NamedAdjacency{{"(0, 0)", {{"(0, 1)", 0}}}, {"(0, 1)", {}}}))
        << text;
  }
  EXPECT_EQ(read_names("a ('b', (1, 2)) {'weight': 3}\n").at("a").at("('b', (1, 2))"), 3);
  EXPECT_EQ(read_names("[0,1] [2,3] 4.5\n").at("[0,1]").at("[2,3]"), 4.5);
  EXPECT_EQ(read_names(":( :)\n").at(":(").count(":)"), 1U);
  EXPECT_EQ(read_names("Paris (TX, US)\tRome\n").at("Paris (TX, US)").count("Rome"), 1U);
}

TEST_F(NamedEdgesTest, AHashtagIsANameWhereTheFileHasOthers) {
  const NamedAdjacency expected{
      {"#rain", {{"#snow", 3}}}, {"#snow", {{"sun", 2}}}, {"sun", {{"#rain", 1}}}};
  for (const char* text : {"source,target,weight\n#rain,#snow,3\n#snow,sun,2\nsun,#rain,1\n",
                           "# tags\n#rain #snow 3\n#snow sun 2\n# more\nsun #rain 1\n",
                           "#from\tto\tweight\n#rain\t#snow\t3\n#snow\tsun\t2\nsun\t#rain\t1\n"}) {
    EXPECT_EQ(read_names(text), expected) << text;
  }
  EXPECT_EQ(read_names("#a,#b\n#b,#c\n").size(), 3U);
  EXPECT_EQ(read_names("#a,#b\n#b,#c\n2024,2025\n").size(), 5U);
  EXPECT_EQ(read_names("from,to\n#a,#b\n").size(), 2U);
  EXPECT_EQ(read_names("# titles\n%C3%85 b\nb %C3%85\n").at("%C3%85").size(), 1U);
  EXPECT_EQ(read_names("a #b\n", {.vertices = folder_.write("v", "# lone\n#c\n")}).count("#c"), 1U);
  EXPECT_EQ(read("#nodes #edges\n#1 2\n3 4\n").size(), 2U);
  EXPECT_EQ(read_names("#a note\nb c 1\n#d e\n").size(), 2U);
}

TEST_F(NamedEdgesTest, ALineThatCouldBeAnEdgeOrACommentNeedsTheFlag) {
  for (const char* text : {"from,to,weight\nb,c,1\n#a,b,2\n", "#a b\nb c\n", "%a b\nb c\n"}) {
    EXPECT_FAILS(bad_input, "a comment or an edge; pass --comments", read_names(text)) << text;
    EXPECT_EQ(read_names(text, {.comments = "#%"}).size(), 2U);
    EXPECT_EQ(read_names(text, {.comments = "none"}).size(), 3U);
  }
  expect_refused("edges.txt", {{"#a,b\n#c,d\n", "line 1: '#a,b' could be"},
                               {"ticket,from,to\n#7,1,2\n", "line 2: '#7,1,2' could be"}});
  const fs::path lone = folder_.write("v", "#name\n#c\n");
  EXPECT_FAILS(bad_input, "line 2: '#c' could be a comment or a vertex",
               read_names("a b\n", {.vertices = lone}));
  EXPECT_FAILS(invalid_argument, "and not 'c'", read_names("a b\n", {.comments = "c"}));
}

TEST_F(NamedEdgesTest, TextIsUtf8UnlessItsEncodingIsNamed) {
  const std::string moscow = "\xcc\xee\xf1\xea\xe2\xe0";
  const std::string text = "a b\nb " + moscow + "\n";
  EXPECT_FAILS(bad_input, "line 2", read_names(text));
  EXPECT_FAILS(bad_input, "--encoding", read_names(text));
  EXPECT_EQ(read_names(text, {.encoding = "windows-1251"}).count("Москва"), 1U);
  GraphImportOptions options{.vertices = folder_.write("v", moscow)};
  EXPECT_FAILS(bad_input, "--encoding", read_names("a b\n", options));
  options.encoding = "windows-1251";
  EXPECT_EQ(read_names("a b\n", options).count("Москва"), 1U);
}

TEST_F(NamedEdgesTest, NamesThatLookLikeAHeaderStayEdges) {
  EXPECT_EQ(read_names("EGFR\tGRB2\nBRCA1\tBRCA2\nTP53\tMDM2\n").size(), 6U);
  EXPECT_EQ(read_names("node1 node2\nnode3 node4\n").size(), 4U);
  EXPECT_EQ(read_names("u v\nw x\n").size(), 4U);
}

TEST_F(NamedEdgesTest, AMissingNumberMakesNoHeaderOfAnEdge) {
  EXPECT_EQ(read_names("a,b,1,NA\nc,d,2,5\n").size(), 4U);
  expect_refused("edges.txt", {{"a b NULL\nb c 5\n", "line 2: column 3 holds a weight here"},
                               {"a b 1\nc d None\ne f 5\n", "line 2: the weight in column 3"},
                               {"# from to weight\na b None\nc d 5\n", "line 2: the weight"}});
}

TEST_F(NamedEdgesTest, AColumnMayBeNamedLikeAMissingNumber) {
  const NamedAdjacency expected{{"oak", {{"clay", 5}}}, {"clay", {}}};
  for (const char* text :
       {"plant,soil,Na\noak,clay,5\n", "Soils of plants\nplant soil na\noak clay 5\n",
        "plant,soil,\"NA\"\noak,clay,5\n", "Soils\nplant,soil,None\noak,clay,5\n"}) {
    EXPECT_EQ(read_names(text), expected) << text;
  }
  EXPECT_NE(warnings_.at(2).find("line 2: 'None' above numbers may"), std::string::npos);
  EXPECT_EQ(read_names("plant,soil,kind,Na\noak,clay,x,5\n").size(), 2U);

  const std::string unclear = "plant,soil,NA\noak,clay,5\n";
  expect_refused("edges.txt", {{unclear, "line 1: 'NA' above numbers may"},
                               {"a b NULL\nc d 5\n", "line 1: 'NULL' above numbers may"}});
  EXPECT_EQ(read_names(unclear, {.header = true}), expected);
  EXPECT_EQ(read_names(unclear, {.weight_column = "NA"}), expected);
  EXPECT_EQ(read_names(unclear, {.weight_column = "none", .header = false}).size(), 4U);
}

TEST_F(NamedEdgesTest, ANameMayStartWithAQuoteBesideANoteOfTwoLines) {
  EXPECT_EQ(read_names("a,b,c\n\"\"\"Big\"\" Joe\",b,\"two\nlines\"\n").count("\"Big\" Joe"), 1U);
  EXPECT_FAILS(bad_input, "line 2: a quote opens here and does not close at the end",
               read_names("a,b,c\na,\"b,\"two\nlines\"\n"));
}

TEST_F(NamedEdgesTest, UnsignedIdsPastTheSignedRangeBecomeNames) {
  const std::string most = "18446744073709551615";
  EXPECT_EQ(read_names("1 2\n2 " + most + "\n3 1\n"),
            (NamedAdjacency{{"1", {{"2", 0}}}, {"2", {{most, 0}}}, {"3", {{"1", 0}}}, {most, {}}}));
}

TEST_F(NamedEdgesTest, FlagsSettleWhatTheFirstLinesCannot) {
  const std::string text = "boss,aide\na,b\nb,c\nc,a\n";
  EXPECT_EQ(read_names(text).size(), 5U);
  ASSERT_EQ(warnings_.size(), 1U);
  EXPECT_NE(warnings_[0].find("line 1: read as an edge"), std::string::npos);
  EXPECT_EQ(read_names(text, {.header = true}).size(), 3U);
  EXPECT_EQ(read_names("from to\nto a\n", {.header = false}).size(), 3U);
  EXPECT_EQ(read_names("a,1 b,2\n", {.separator = ' '}).begin()->first, "a,1");
  const NamedAdjacency five_to_six{{"5", {{"6", 0}}}, {"6", {}}};
  EXPECT_EQ(read_names("n,a,b\n0,5,6\n", {.source_column = "A", .target_column = "b"}),
            five_to_six);
  EXPECT_EQ(read_names("x 6 5\n", {.source_column = "3"}), five_to_six);
  EXPECT_EQ(read_names("6 5\n", {.source_column = "2", .target_column = "1"}), five_to_six);
  EXPECT_FAILS(bad_input, "no target column 'z'", read_names(text, {.target_column = "z"}));
  EXPECT_FAILS(invalid_argument, "both be column 2", read_names(text, {.source_column = "2"}));
  EXPECT_EQ(read_names("a,#N/A\n", {.ids = IdKind::text}).count("#N/A"), 1U);
  EXPECT_FAILS(bad_input, "--ids text", read_names(text, {.ids = IdKind::integer}));
}

TEST_F(NamedEdgesTest, WarnsOfWhatCouldBeMeantAnotherWay) {
  for (const auto& [text, words] :
       {std::pair{"km,to,from\n5,a,b\n",
                  "line 2: edges are read from 'from' to 'to', with no column"},
        {"New York Rome\n", "from 'New' to 'York', without 'Rome'"},
        {"n,a,b\n0,5,6\n", "from 'n' to 'a', with 'b' as"},
        {"u,v,key,length\n5,6,0,12.5\n", "with 'key' as their weight"},
        {"source,target,weight\n1,2,0,5\n", "4 fields under 3 names"},
        {"0 1 2 3\n1 2 3\n", "line 2: it has 3 fields"},
        {"Source,Target,Type\nA,B,Undirected\n", "--undirected"},
        {"1.23457E+11,1.23458E+11\n", "may have rounded"},
        {"from,to\n1,2\n2,NA\n3,NA\n", "line 3: 'NA' is read as"},
        {"a;b;7\nb;a;1.425\n", "line 2: the point in '1.425'"},
        {"1;2;7\n2;1;1.425\n", "line 2: the point in '1.425'"},
        {"10001 94103\n94103 02134\n", "line 2: ids such as '02134'"}}) {
    read_names(text);
    ASSERT_FALSE(warnings_.empty()) << text;
    EXPECT_NE(warnings_.back().find(words), std::string::npos) << warnings_.back();
  }
  read_names("0;10;0.425\n10;0;1.5\n");
  EXPECT_TRUE(warnings_.empty());
}

TEST_F(NamedEdgesTest, ABadLineIsNamedWithItsNumber) {
  expect_refused("edges.txt", {{"a,b\nb,c\nc\n", "line 3: an edge needs two vertex ids"},
                               {"a,b\nb,c\n,c\n", "line 3: an edge needs two vertex ids"},
                               {"from,to,km\na,,1\nb,,2\n", "line 2: an edge needs two vertex ids"},
                               {"a -> b\n", "line 1: the vertex name '->'"},
                               {"New York Rome\nRome Los Angeles\n", "line 2: 'Rome' stands both"},
                               {"New York Rome {}\n", "line 1: blanks stand both"},
                               {"f(0, 0) f(0, 1)\n", "line 1: a bracket opens in 'f(0,'"},
                               {"(0, 1)\n(1, 2)\n", "unlike '(1, 2)'"},
                               {"a b\nb c\nc New York\n", "line 3: it has 3 fields"},
                               {"from,to\na,b\nParis, TX,a\n", "line 3: it has 3 fields"},
                               {"a,b\nb,#N/A\n", "line 2: the vertex name '#N/A'"},
                               {"a,b,1\nb,c,x\n", "line 2: the weight in column 3"},
                               {"a,b\nb,c\n\"c,d\ne,f\n", "line 3: a quote opens here"},
                               {"a,b\nb," + std::string(4097, 'x') + "\n", "limit of 4096 bytes"}});
}

// Only after its first edges is a file read the fast way.
TEST_F(NamedEdgesTest, LinesFarIntoAFileReadAsTheFirstDo) {
  const std::vector<std::string> names{"x",     "cé",  "from", "to", "a/b",  "//c",
                                       "->",    "-d",  "%e",   "#f", "g#",   "'h'",
                                       "\"i\"", "j k", "l;m",  "{}", "#N/A", ""};
  const std::vector<std::string> ends{"",  "",   "",      " ",    " # n", "\x1a",
                                      ",", ",2", "\t2.5", " 1e3", " x"};
  const auto outcome = [&](const std::string& text, char separator) {
    try {
      return testing::PrintToString(read_names(text, {.header = true, .separator = separator}));
    } catch (const Error& error) {
      const std::string message = error.what();
      return message.substr(message.find(": ", message.find(", line ")));
    }
  };
  std::mt19937_64 random(1);
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  for (int round = 0; round < 300; ++round) {
    const char separator = pick(std::string(" \t,"));
    const std::string weight = round % 2 == 0 ? "" : separator + std::string("7");
    const std::string first = std::string("a") + separator + "b" + weight + "\n";
    std::string few = std::string("from") + separator + "to" +
                      (weight.empty() ? "" : separator + std::string("km")) + "\n" + first;
    std::string many = few;
    for (int line = 0; line < 1000; ++line) many += first;
    std::string last = pick(names);
    last.append(1, separator).append(pick(names)).append(weight).append(pick(ends));
    EXPECT_EQ(outcome(many.append(last), separator), outcome(few.append(last), separator)) << last;
  }
}

TEST_F(NamedEdgesTest, AVertexFileAddsNames) {
  const NamedAdjacency expected{{"a", {{"b", 0}}}, {"b", {}}, {"New York, NY", {}}};
  for (const char* text :
       {"New York, NY\na\n", "Id,Label\n\"New York, NY\",x\na,z\n", "node_id;n\nNew York, NY;1\n",
        "personId:ID\tage\nNew York, NY\t3\n", "\"\",\"x\"\n\"1\",\"New York, NY\"\n"}) {
    EXPECT_EQ(read_names("a b\n", {.vertices = folder_.write("v", text)}), expected) << text;
  }
  read_names("a b\n",
             {.vertices = folder_.write("v", "id\t\"x\n" + std::string(900_KiB, 'x') + "\"\na\n")});
  EXPECT_NE(warnings_.back().find(R"(skipped 'id\x09"x')"), std::string::npos) << warnings_.back();
}

}  // namespace
}  // namespace pmgpu::test
