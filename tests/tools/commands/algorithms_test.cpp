#include <cmath>

#include "support/tools/cli.hpp"

namespace pmgpu::test {
namespace {

class AlgorithmCommands : public Cli {
 protected:
  AlgorithmCommands() {
    const std::string roads = "from,to,km\nA a,B,2.5\nB,\x1b[2J,1\nA a,\x1b[2J,9\nX,Y,1\n";
    EXPECT_EQ(
        json({"import", ns_, "roads", folder_.write("r.csv", roads), "--as", "graph"}).at("hub"),
        "A a");
  }

  std::string values_ = folder_ / "values";
};

TEST_F(AlgorithmCommands, SsspAndComponentsSpeakInTheInputsNames) {
  const Json sssp = json({"sssp", ns_, "roads", "--source", "A a", "--output", values_});
  EXPECT_EQ(sssp.at("reached"), 3);
  EXPECT_EQ(sssp.at("max_distance"), 3.5);
  EXPECT_EQ(read_file(values_), "\x1b[2J 3.5\n\"A a\" 0\nB 2.5\nX Infinity\nY Infinity\n");

  const Json components = json({"components", ns_, "roads", "--output", values_});
  EXPECT_EQ(components.at("components"), 2);
  EXPECT_EQ(components.at("largest"), 3);
  EXPECT_TRUE(read_file(values_).ends_with("B \x1b[2J\nX X\nY X\n"));
  expect_error({"sssp", ns_, "roads", "--source", "C"}, 1, "no vertex 'C'");
}

TEST_F(AlgorithmCommands, EachOfSeveralSourcesGetsASearch) {
  EXPECT_EQ(json({"bfs", "--source", "40", ns_, "--source", "030", "g"}).at("searches"),
            Json::parse(R"([{"source": 40, "reached": 4, "max_depth": 3},
                            {"source": 30, "reached": 1, "max_depth": 0}])"));
  const Words both{"sssp", ns_, "roads", "--source", "X", "--source", "A a"};
  EXPECT_EQ(json(both).at("searches").at(1),
            Json::parse(R"({"source": "A a", "reached": 3, "max_distance": 3.5})"));
  EXPECT_EQ(run(both), 0);
  EXPECT_TRUE(out_.starts_with("source      'X'\nreached     2 of 5")) << out_;

  expect_error({"bfs", ns_, "g", "--source", "10", "--source", "11"}, 1, "no vertex 11");
  expect_error({"bfs", ns_, "g", "--source=10", "--source=20", "--save", "r"}, 1, "2 sources");
  expect_error({"bfs", ns_, "g", "--source=10", "--source=20", "--output", values_}, 1, "--output");
  expect_error({"bfs", ns_, "g"}, 2, "--source");
}

TEST_F(AlgorithmCommands, PageRankListsItsTopAndResumes) {
  const Json first =
      json({"pagerank", ns_, "g", "--iterations", "1", "--damping", "0.5", "--top", "2"});
  EXPECT_EQ(first.at("top"), Json::parse("[[10, 0.28125], [20, 0.28125]]"));
  EXPECT_EQ(run({"pagerank", ns_, "roads", "--iterations", "3", "--checkpoint", "c"}), 0);
  EXPECT_NE(out_.find(R"('\x1b[2J')"), std::string::npos) << out_;
  const Json resumed = json({"pagerank", ns_, "roads", "--checkpoint", "c"});
  EXPECT_EQ(resumed.at("resumed_from"), 3);
  EXPECT_EQ(resumed.at("iterations"), 20);
  EXPECT_EQ(resumed.at("top"), json({"pagerank", ns_, "roads"}).at("top"));
  EXPECT_LT(json({"pagerank", ns_, "g", "--tolerance", "1e-9"}).at("change"), 1e-9);
  expect_error({"pagerank", ns_, "g", "--checkpoint", "c"}, 1, "another graph");
  expect_error({"pagerank", ns_, "g", "--damping", "1"}, 2, "--damping");
  expect_error({"pagerank", ns_, "g", "--iterations", "1", "--tolerance", "0.1"}, 2, "excludes");
}

TEST_F(AlgorithmCommands, ASavedResultLiesBesideItsIds) {
  json({"bfs", ns_, "g", "--source", "10", "--save", "r"});
  EXPECT_EQ(medium_.open().array("r").to_vector<std::int64_t>(),
            (std::vector<std::int64_t>{0, 1, 2, INT64_MAX}));
  EXPECT_EQ(medium_.open().array("r/ids").to_vector<std::int64_t>(),
            (std::vector<std::int64_t>{10, 20, 30, 40}));
  expect_error({"components", ns_, "g", "--save", "r"}, 1, "--replace");
  expect_error({"components", ns_, "g", "--save", "g", "--replace"}, 1, "graph itself");
  expect_error({"components", ns_, "g", "--replace"}, 2, "--save");
  expect_error({"pagerank", ns_, "g", "--save", "c", "--checkpoint", "c"}, 1, "is the checkpoint");

  json({"sssp", ns_, "roads", "--source", "X", "--save", "r", "--replace"});
  EXPECT_EQ(medium_.open().array("r").to_vector<double>(),
            (std::vector<double>{INFINITY, INFINITY, INFINITY, 0, 1}));
  const Bytes names = get(medium_.open(), "r/ids");
  EXPECT_EQ(std::string(names.begin(), names.end()), "\x1b[2J\nA a\nB\nX\nY\n");
}

TEST_F(AlgorithmCommands, ABudgetThatIsTooSmallIsToldWhatWouldDo) {
  json({"generate", ns_, "k", "kron", "--scale", "12", "--weighted"});
  for (Words words :
       {Words{"bfs", "--source=0"}, {"sssp", "--source=0"}, {"pagerank"}, {"components"}}) {
    words.insert(words.end(), {ns_, "k", "--on=cpu", "--host-memory", "1K"});
    const std::string message = json(words, 1).at("error").at("message");
    const std::size_t size = message.find("it to ") + 6;
    words.back() = message.substr(size, message.find(" or", size) - size);
    EXPECT_EQ(run(words), 0) << message << '\n' << err_;
  }
}

TEST_F(AlgorithmCommands, ExportsByExtension) {
  EXPECT_EQ(json({"export", ns_, "g", folder_ / "g.csv"}).at("edges"), 3);
  EXPECT_EQ(read_file(folder_ / "g.csv"), "source,target\n10,20\n20,30\n40,10\n");
  expect_error({"export", ns_, "g", folder_ / "g.xyz"}, 1, "cannot be written as");
}

}  // namespace
}  // namespace pmgpu::test
