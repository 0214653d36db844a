#include "support/store/parity.hpp"
#include "support/tools/cli.hpp"

namespace pmgpu::test {
namespace {

TEST_F(Cli, RenamesAndReplacesOnlyWhenAsked) {
  EXPECT_EQ(run({"import", ns_, "h", edges_, "--undirected"}), 0);
  expect_error({"mv", ns_, "h", "g"}, 1, "--replace");
  expect_error({"mv", ns_, "none", "g", "--replace"}, 1, "'none' not found");
  expect_error({"mv", ns_, "g", "g", "--replace"}, 1, "already exists");
  expect_error({"mv", ns_, "g", ""}, 1, "not a valid name");
  EXPECT_EQ(json({"mv", ns_, "h", "g", "--replace"})["new"], "g");
  const Json objects = json({"ls", ns_})["objects"];
  EXPECT_EQ(objects.size(), 1U);
  EXPECT_EQ(objects[0]["edges"], 6);
}

TEST_F(Cli, ResizesCompactsCopiesAndDestroys) {
  EXPECT_EQ(json({"resize", ns_, "3M"})["size"], 3_MiB);
  expect_error({"resize", ns_, "0"}, 2, "more than 0");
  expect_error({"resize", ns_, "max"}, 1, "no largest size");
  EXPECT_EQ(json({"compact", ns_})["size"], 320_KiB);

  const std::string other = folder_ / "other.pm";
  EXPECT_EQ(json({"copy", ns_, other})["copied"], Json::array({"g"}));
  expect_error({"copy", other, ns_}, 1, "--replace");
  expect_error({"destroy", ns_}, 1, "its one object; pass --force");
  expect_error({"destroy", edges_, "--force"}, 1, "not a pmgpu namespace");
  EXPECT_EQ(run({"destroy", ns_, "--force"}), 0);
  EXPECT_FALSE(fs::exists(ns_));
  EXPECT_EQ(json({"bfs", other, "g", "--source", "40", "--on", "cpu"})["reached"], 4);
}

TEST_F(Cli, ACopyTakesNamesAsTheyAreAndIsAsPrivateAsItsSource) {
  EXPECT_EQ(run({"import", ns_, "[g]", edges_}), 0);
  fs::permissions(ns_, fs::perms::owner_read | fs::perms::owner_write);
  const std::string other = folder_ / "other.pm";
  expect_error({"copy", ns_, other, "[]"}, 1, "'[]' not found");
  EXPECT_EQ(json({"copy", ns_, other, "[g]"})["copied"], Json::array({"[g]"}));
  EXPECT_EQ(fs::status(other).permissions(), fs::status(ns_).permissions());
}

TEST_F(Cli, ACheckNamesWhatACutFileHasLost) {
  {
    Namespace ns = medium_.open(Mode::write);
    put(ns, "x", Bytes(1_MiB));
  }
  EXPECT_EQ(run({"compact", ns_}), 0);
  fs::resize_file(ns_, 512_KiB);
  EXPECT_EQ(json({"check", ns_, "--repair"}, 3)["damaged"], Json::array({"x"}));
  fs::resize_file(ns_, 100);
  EXPECT_EQ(json({"check", ns_}, 3)["ok"], false);
}

TEST_F(Cli, ARescueIsStatusThreeAndARepairDropsNothing) {
  EXPECT_EQ(run({"import", ns_, "h", edges_}), 0);
  ruin(medium_, record_of(medium_.open().group("g").array("out.lists")));
  const Json rescue = json({"copy", ns_, folder_ / "other.pm"}, 3);
  EXPECT_EQ(rescue["copied"], Json::array({"h"}));
  EXPECT_EQ(rescue["damaged"], Json::array({"g"}));
  EXPECT_EQ(json({"check", ns_, "--repair"}, 3)["damaged"], Json::array({"g"}));
  EXPECT_EQ(json({"ls", ns_})["objects"].size(), 2U);
}

TEST_F(Cli, DeviceCommandsNameWhatIsWrong) {
  EXPECT_TRUE(json({"device", "list"})["devices"].is_array());
  expect_error({"device"}, 2, "pmgpu device --help");
  expect_error({"device", "create", "--mode", "raw"}, 2,
               "devdax|fsdax; see `pmgpu device create --help`");
  expect_error({"device", "create", "--region", "none"}, 1, "no region 'none'");
  expect_error({"device", "destroy", ns_, "--force"}, 1, "no NVDIMM or DAX device");
}

TEST_F(Cli, DoctorTriesEachPathAndChangesNothing) {
  const std::string before = read_file(ns_);
  const Namespace reader = medium_.open();
  const Json report = json({"doctor", ns_});
  EXPECT_TRUE(report["gpus"].is_array());
  for (const Json& path : report["paths"]) {
    EXPECT_NE(path["reason"], "");
    if (path["path"] == "p2p") continue;
    EXPECT_EQ(path["usable"], path["path"] != "mapped") << path;
    EXPECT_EQ(path["tried"], true);
  }
  EXPECT_TRUE(read_file(ns_) == before);
  EXPECT_EQ(json({"doctor"})["paths"].size(), 4U);
  const TempFolder memory("/dev/shm");
  EXPECT_EQ(json({"doctor", memory / "new.pm"})["medium"], "memory");
  EXPECT_TRUE(fs::is_empty(memory.path()));
  expect_error({"doctor", folder_ / "none/new.pm"}, 1, "No such file");
}

TEST_F(Cli, CompletionOffersWhatFits) {
  {
    Namespace ns = medium_.open(Mode::write);
    for (const char* name : {"good $day", "k:v", "g\x1b[31m", "g\nh"}) put(ns, name, {});
  }
  EXPECT_EQ(complete_line("pmgpu co"), "words\ncopy\ncompact\ncomponents\ncompletion\n");
  EXPECT_EQ(complete_line("pmgpu  device d"), "words\ndestroy\n");
  EXPECT_EQ(complete_line("pmgpu ls "), "files\n");
  EXPECT_EQ(complete_line("pmgpu import --temp-dir "), "folders\n");
  EXPECT_EQ(complete_line("pmgpu bfs a.pm --so"), "words\n--source\n");
  EXPECT_EQ(complete_line("pmgpu bfs --path=pa"), "words\n--path=page-cache\n");
  EXPECT_EQ(complete_line("pmgpu bfs --path=p", "p"), "words\np2p\npage-cache\n");
  EXPECT_EQ(complete_line("pmgpu bfs --on cpu --json " + ns_ + ' '), "words\ng\n");
  EXPECT_EQ(complete_line("pmgpu rm " + edges_ + ' '), "words\n");

  const std::string copy = "pmgpu copy '" + ns_ + "' b.pm g ";
  EXPECT_EQ(complete_line(copy + 'g'), "words\ng\ngood $day\n");
  EXPECT_EQ(complete_line(copy + "good\\ ", "good\\ "), "words\ngood\\ \\$day\n");
  EXPECT_EQ(complete_line(copy + "\"good ", "good "), "words\ngood \\$day\n");
  EXPECT_EQ(complete_line(copy + "'go", "go"), "words\ngood $day\n");
  EXPECT_EQ(complete_line(copy + "k:", ""), "words\nv\n");
}

TEST_F(Cli, TheManualHasEveryCommandAndFlag) {
  EXPECT_EQ(run({"manual"}), 0);
  for (const char* words : {"pmgpu device destroy DEV", "pmgpu copy SRC DST [NAME...]",
                            R"(\-\-init\-labels)", "EXIT STATUS"}) {
    EXPECT_NE(out_.find(words), std::string::npos) << words;
  }
}

}  // namespace
}  // namespace pmgpu::test
