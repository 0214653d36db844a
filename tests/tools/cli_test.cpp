#include "support/tools/cli.hpp"

#include "support/access/host_kernels.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

TEST_F(Cli, ImportsListsSearchesAndRemoves) {
  EXPECT_NE(out_.find("4 vertices, 3 arcs, directed"), std::string::npos);
  EXPECT_EQ(json({"import", ns_, "g", edges_, "--replace", "--undirected"}).at("edges"), 6);
  const Json listed = json({"ls", ns_}).at("objects").at(0);
  EXPECT_EQ(listed.at("kind"), "graph");
  EXPECT_EQ(listed.at("vertices"), 4);
  EXPECT_EQ(listed.at("directed"), false);

  const Json bfs =
      json({"bfs", ns_, "g", "--source", "30", "--on", "cpu", "--output", folder_ / "out"});
  EXPECT_EQ(bfs.at("reached"), 4);
  EXPECT_EQ(bfs.at("max_depth"), 3);
  EXPECT_EQ(bfs.at("on"), "cpu");
  EXPECT_EQ(bfs.at("path"), "page-cache");
  EXPECT_EQ(bfs.at("passed_over").at(0).at("path"), "mapped");
  EXPECT_TRUE(bfs.contains("seconds") && bfs.contains("bytes_read"));
  EXPECT_EQ(read_file(folder_ / "out"), "10 2\n20 1\n30 0\n40 3\n");

  EXPECT_EQ(json({"rm", ns_, "g"}).at("removed"), "g");
  EXPECT_TRUE(json({"ls", ns_}).at("objects").empty());
}

TEST_F(Cli, ImportNamesTheVertexWithTheMostOutArcs) {
  const std::string file = folder_.write("hub.txt", "1 9\n2 9\n3 9\n-7 1\n-7 2\n");
  EXPECT_EQ(json({"import", ns_, "directed", file}).at("hub"), -7);
  EXPECT_EQ(json({"import", ns_, "undirected", file, "--undirected"}).at("hub"), 9);
}

TEST_F(Cli, CreatesAndGenerates) {
  const std::string other = folder_ / "other.pm";
  EXPECT_EQ(run({"create", other, "--size", "1.5m"}), 0);
  const Json info = json({"info", other});
  EXPECT_EQ(info.at("medium"), "file");
  EXPECT_EQ(info.at("durability"), "sync");
  EXPECT_EQ(info.at("format_version"), 2);
  EXPECT_EQ(info.at("size"), 1536_KiB);
  EXPECT_EQ(info.at("used"), 136_KiB);
  EXPECT_EQ(json({"generate", other, "u", "urand", "--scale", "010", "--on", "cpu"}).at("vertices"),
            1024);
  EXPECT_EQ(json({"create", other, "--force"}).at("objects"), 0);
}

TEST_F(Cli, AMaximumSizeRefusesWhatWouldPassIt) {
  const std::string other = folder_ / "other.pm";
  EXPECT_EQ(json({"info", ns_}).at("max_size"), nullptr);
  expect_error({"create", other, "--max-size", "1M", "--size", "2M"}, 1, "maximum size");
  EXPECT_EQ(json({"create", other, "--max-size", "1M"}).at("max_size"), 1_MiB);
  expect_error({"generate", other, "u", "urand", "--scale", "16", "--on", "cpu"}, 1,
               "its maximum size of 1.00 MiB");
  EXPECT_EQ(fs::file_size(other), 256_KiB);
}

TEST_F(Cli, EachFailureNamesItsCauseAndChangesNothing) {
  const Words bfs{"bfs", ns_, "g", "--on", "cpu", "--source"};
  const auto with = [](Words words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
    return words;
  };
  expect_error(with(bfs, {"11"}), 1, "no vertex 11");
  expect_error(with(bfs, {"ATL"}), 1, "no vertex 'ATL'");
  expect_error(with(bfs, {"10", "--path", "mapped"}), 1, "not by path mapped");
  expect_error(with(bfs, {"10", "--host-memory", "100"}), 1, "needs");
  expect_error(with(bfs, {"10", "--output", ns_}), 1, "would destroy");
  expect_error(with(bfs, {"10", "--output", "/dev/full"}), 1, "No space left");
  expect_error({"bfs", ns_, "g", "--source", "10", "--gpu", "999"}, 1, "GPU");
  expect_error({"bfs", ns_, "h", "--source", "10"}, 1, "'h' not found");
  expect_error({"rm", ns_, "h"}, 1, "'h' not found");
  expect_error({"create", ns_}, 1, "--force");
  expect_error({"import", ns_, "g", edges_}, 1, "--replace");
  expect_error({"import", ns_, "g", folder_.write("bad", "1 2\n3\n"), "--replace"}, 1, "line 2");
  expect_error({"import", ns_, "t", folder_.write("t.csv", "1,2\n"), "--undirected"}, 1,
               "--as graph");
  expect_error({"import", edges_, "g", ns_}, 1, "not a pmgpu namespace");
  const Namespace writer = medium_.open(Mode::write);
  expect_error({"import", ns_, "h", edges_}, 1, "another writer");
}

TEST_F(Cli, AFailedImportCreatesNoNamespace) {
  EXPECT_EQ(json({"import", folder_ / "new.pm", "g", folder_ / "none"}, 1).at("error").at("code"),
            "not_found");
  EXPECT_FALSE(fs::exists(folder_ / "new.pm"));
}

TEST_F(Cli, WrongUsageIsStatusTwo) {
  expect_error({}, 2, "no command");
  expect_error({"frobnicate"}, 2, "frobnicate");
  expect_error({"bfs", ns_, "g"}, 2, "--source");
  expect_error({"bfs", ns_, "g", "--source", "1", "--path", "fast"}, 2, "page-cache");
  expect_error({"create", ns_, "--size", "big"}, 2, "not a size");
  expect_error({"generate", ns_, "k", "kron", "--scale", "-1"}, 2, "from 1 to 31");
  for (const char* command :
       {"create",   "info",    "ls",      "rm",       "check",      "import",     "export",
        "generate", "bfs",     "sssp",    "pagerank", "components", "mv",         "copy",
        "resize",   "compact", "destroy", "doctor",   "device",     "completion", "manual"}) {
    EXPECT_EQ(run({command, "--help"}), 0);
    EXPECT_NE(out_.find(std::string("Example:\n  pmgpu ") + command), std::string::npos) << out_;
  }
}

TEST_F(Cli, DamageIsStatusThree) {
  EXPECT_EQ(json({"check", ns_}).at("ok"), true);
  medium_.flip(0);
  EXPECT_EQ(run({"ls", ns_}), 0);
  EXPECT_NE(err_.find("warning: superblock 0"), std::string::npos);
  EXPECT_TRUE(json({"check", ns_}, 3).at("damaged").empty());
  EXPECT_EQ(json({"check", ns_, "--repair"}).at("repaired").size(), 1U);

  ruin(medium_, record_of(medium_.open().group("g").array("out.lists")));
  EXPECT_EQ(json({"check", ns_}, 3).at("damaged"), Json::array({"g"}));
  expect_error({"bfs", ns_, "g", "--source", "10"}, 3, "fails its checksum");
  fs::resize_file(ns_, 100'000);
  expect_error({"info", ns_}, 3, "cut short");
}

TEST_F(Cli, AnUnsealedArrayIsNamedButIsNoDamage) {
  {
    Namespace ns = Namespace::open(ns_, Mode::write);
    put(ns, "x", Bytes(10));
  }
  const auto open_writer = [&] { return Namespace::open(ns_, Mode::write); };
  crash_in_edit(open_writer, "x", {});
  EXPECT_EQ(json({"check", ns_})["unsealed"], Json::array({"x"}));
  EXPECT_EQ(json({"ls", ns_})["objects"][1]["sealed"], false);
  EXPECT_EQ(run({"check", ns_}), 0);
  EXPECT_NE(out_.find("'x' is unsealed"), std::string::npos) << out_;
  crash_in_edit(open_writer, "x", {}, {1});
  EXPECT_EQ(run({"check", ns_}), 1);
  EXPECT_NE(out_.find("'x' is not verified"), std::string::npos) << out_;
  EXPECT_EQ(json({"check", ns_, "--repair"})["repaired"].size(), 1U);
  EXPECT_EQ(json({"ls", ns_})["objects"][1]["sealed"], true);
}

TEST_F(Cli, ACheckpointIsListedWithItsStep) {
  {
    Bytes buffer(10);
    HostCheckpoint checkpoint(pretend_gpu(), Namespace::open(ns_, Mode::write), "c");
    checkpoint.add("x", buffer);
    checkpoint.save(12);
  }
  EXPECT_EQ(json({"ls", ns_})["objects"][0], (Json{{"name", "c"},
                                                   {"kind", "checkpoint"},
                                                   {"bytes", 10},
                                                   {"devices", {ns_}},
                                                   {"needs", Json::array()},
                                                   {"members", {"x"}},
                                                   {"attributes", {{"step", "12"}}}}));
}

TEST_F(Cli, StoredNamesStayText) {
  const std::string name = "\x1b[31m\"é\"\n";
  {
    Namespace ns = medium_.open(Mode::write);
    put(ns, name, {1, 2, 3});
  }
  const Json listed = json({"ls", ns_}).at("objects").at(0);
  EXPECT_EQ(listed, (Json{{"name", name},
                          {"kind", "array"},
                          {"bytes", 3},
                          {"devices", {ns_}},
                          {"needs", Json::array()},
                          {"dtype", "uint8"},
                          {"shape", {3}},
                          {"sealed", true}}));
  run({"ls", ns_});
  EXPECT_TRUE(out_.starts_with("\\x1b[31m\"é\"\\x0a ")) << out_;
  expect_error({"bfs", ns_, name, "--source", "1"}, 1, "\\x0a' is a plain array");
}

}  // namespace
}  // namespace pmgpu::test
