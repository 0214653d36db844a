#include <fcntl.h>

#include <regex>
#include <set>
#include <sstream>

#include "bench/io/command.hpp"
#include "bench/program.hpp"
#include "support/access/cufile.hpp"
#include "support/access/host_transfers.hpp"
#include "support/store/media.hpp"
#include "tools/commands/commands.hpp"

namespace pmgpu::test {
namespace {

namespace io = bench::io;

class IoTest : public testing::Test {
 protected:
  /// "FILE" and "FOLDER" stand for the test's own.
  [[nodiscard]] std::vector<std::string> words_of(const std::string& line) const {
    std::vector<std::string> words;
    std::istringstream rest(line);
    for (std::string word; rest >> word;) {
      if (word == "FOLDER") word = folder_.path();
      words.push_back(word == "FILE" ? file_ : word);
    }
    return words;
  }

  std::string run(const std::string& line) {
    std::ostringstream out;
    err_.str("");
    io::run_command(words_of(line), out, err_, [this](const RunOptions& options) {
      if (real_gpu_ || options.on == On::cpu) return io::open_processor(options);
      return std::shared_ptr<Processor>(pretend_gpu(options.access));
    });
    return out.str();
  }

  Json results(const std::string& line) { return Json::parse(run(line + " --json")).at("results"); }

  /// Each of the four loads, with a short last request, and one file against the other.
  void expect_round_trips(const std::string& way, const std::string& kind) {
    for (const char* place : {"-f FILE", "-D FOLDER"}) {
      for (const int load : {1, 0, 3, 2}) {
        const Json all = results(std::string(place) + " -d 0 -w 3 -s 100K -o 8K -i 16K -V -x " +
                                 way + " -I " + std::to_string(load));
        ASSERT_EQ(all.size(), 1U + (load % 2)) << way;
        const std::uint64_t files = place[1] == 'D' ? 3 : 1;
        for (const Json& each : all) {
          EXPECT_EQ(each.at("xfer_type"), kind);
          EXPECT_EQ(each.at("bytes"), files * 100_KiB);
          EXPECT_EQ(each.at("ops"), files * 7);
        }
      }
    }
  }

  TempFolder folder_;
  std::string file_ = folder_ / "file";
  std::ostringstream err_;
  bool real_gpu_ = false;
};

TEST_F(IoTest, TheLineHasGdsiosForm) {
  const std::regex line(
      R"(IoType: WRITE XferType: CPUONLY Threads: 1 DataSetSize: 8/8\(KiB\) IOSize: 4\(KiB\) )"
      R"(Throughput: \d+\.\d{6} GiB/sec, Avg_Latency: \d+\.\d{6} usecs ops: 2 total_time \d+\.\d{6} secs\n)");
  const std::string said = run("-x 1 -d 0 -s 8K -i 4K -f FILE -I 1");
  EXPECT_TRUE(std::regex_match(said, line)) << said;
  EXPECT_EQ(fs::file_size(file_), 8_KiB);
  EXPECT_EQ(err_.str(), "");
}

TEST_F(IoTest, WhatOneWayWritesAnotherReads) {
  expect_round_trips("1", "CPUONLY");
  EXPECT_EQ(results("-f FILE -s 100K -o 8K -V -x 2").at(0).at("ops"), 1);
  expect_round_trips("2", "CPU_GPU");
  EXPECT_EQ(fs::file_size(folder_ / "gdsio.2"), 108_KiB);
}

TEST_F(IoTest, PmgpusPathsUseANamespace) {
  run("-f FILE -s 8K -x 1 -I 1");
  EXPECT_FAILS(not_a_namespace, "write it first", run("-f FILE -s 8K -x staged"));
  expect_round_trips("staged", "PMGPU_STAGED");
  EXPECT_TRUE(Namespace::open(file_).check().ok());
  EXPECT_EQ(results("-f FILE -s 64K -o 12K -i 4K -x page-cache -V").at(0).at("xfer_type"),
            "PMGPU_PAGE_CACHE");
  EXPECT_FAILS(path_unavailable, "not addressable", run("-f FILE -s 8K -x mapped"));
  EXPECT_FAILS(invalid_argument, "reach to 1.00 MiB", run("-f FILE -s 1M -x auto"));

  const TempFolder memory("/dev/shm");
  file_ = memory / "file";
  EXPECT_EQ(results("-f FILE -w 4 -s 1M -o 4K -i 8K -x mapped -I 3 -V").at(1).at("ops"), 128);
  EXPECT_NE(err_.str().find("by path mapped"), std::string::npos);
}

TEST_F(IoTest, CuFileMovesSinglyOnStreamsAndInBatches) {
  StandInCuFile cufile;
  if (IsSkipped()) return;
  expect_round_trips("0", "GPUD");
  EXPECT_EQ(cufile.stream_reads + cufile.batched_reads, 0);
  cufile.single_reads = cufile.single_writes = 0;
  expect_round_trips("5", "GPUD_ASYNC");
  expect_round_trips("6", "GPU_BATCH");
  EXPECT_EQ(cufile.single_reads + cufile.single_writes, 0);
  EXPECT_NE(run("-x 6 -s 8K -i 4K -D FOLDER -I 1 -w 5")
                .find("Threads: 1 IoDepth: 5 DataSetSize: 40/40(KiB)"),
            std::string::npos);
  EXPECT_EQ(err_.str(), "");
  expect_round_trips("p2p --force", "PMGPU_P2P");
}

TEST_F(IoTest, CuFileThatBouncesOrFailsIsReported) {
  StandInCuFile cufile;
  if (IsSkipped()) return;
  cufile.writes = CuFileScript::Route::compatibility;
  run("-f FILE -s 64K -i 4K -I 1");
  EXPECT_NE(err_.str().find("cuFile was not direct: it went through host memory"),
            std::string::npos);
  cufile.bad_offset = 40_KiB;
  cufile.bad_errno = EIO;
  for (const std::string way : {"0", "5", "6"}) {
    EXPECT_FAILS(io, "at byte 40960", run("-f FILE -w 2 -s 64K -i 4K -x " + way));
  }
}

TEST_F(IoTest, VerifyingFindsAChangedOrMisplacedByte) {
  run("-f FILE -s 64K -i 4K -x 1 -I 1");
  EXPECT_FAILS(damaged, "byte 16 of", run("-f FILE -s 64K -i 4K -x 1 -V"));
  run("-f FILE -s 64K -i 4K -x 1 -I 1 -V");
  File::open(file_, O_WRONLY).write(40'000, std::as_bytes(std::span("wrong")));
  EXPECT_FAILS(damaged, "byte 40000 of", run("-f FILE -s 64K -i 4K -w 2 -x 2 -I 2 -V"));
}

TEST_F(IoTest, AnEarlierRunsBytesDoNotPassForWritesThatWereLost) {
  StandInCuFile cufile;
  if (IsSkipped()) return;
  run("-f FILE -s 64K -i 4K -I 1 -V");
  const std::string earlier = read_file(file_);
  const io::Plan plan(io::parse_options(words_of("-f FILE -s 64K -i 4K -I 1 -V")));
  const auto lose_writes = [&](const io::Outcome&) { folder_.write("file", earlier); };
  EXPECT_FAILS(damaged, "byte 8 of",
               io::run_plan(plan, [](const RunOptions&) { return pretend_gpu(); }, lose_writes));
}

TEST_F(IoTest, ATimedRunGoesRoundAndVerifiesOnePass) {
  const Json both = results("-f FILE -s 16K -i 4K -w 2 -x 1 -I 3 -T 1 -V");
  EXPECT_GE(both.at(0).at("seconds"), 1);
  EXPECT_GT(both.at(0).at("ops"), 4);
  EXPECT_EQ(both.at(1).at("ops"), 4);
  EXPECT_EQ(both.at(1).at("io_type"), "RANDREAD");
}

TEST_F(IoTest, OnlyItsOwnFilesAreWrittenOver) {
  const std::string notes = folder_.write("gdsio.1", std::string(8_KiB, 'x'));
  EXPECT_FAILS(already_exists, "did not make", run("-D FOLDER -w 2 -s 4K -x 1 -I 1"));
  EXPECT_FALSE(fs::exists(folder_ / "gdsio.0"));
  EXPECT_FAILS(already_exists, "--force", run("-s 4K -x staged -I 1 -f " + notes));
  EXPECT_EQ(read_file(notes), std::string(8_KiB, 'x'));
  run("-s 4K -x 1 -I 1 --force -f " + notes);
  EXPECT_EQ(read_file(notes).substr(4_KiB), std::string(4_KiB, 'x'));
  EXPECT_FAILS(already_exists, "did not make", run("-s 8K -x 1 -I 1 -f " + notes));

  {
    Namespace ns = Namespace::create(file_);
    put(ns, "mine", {1});
    put(ns, "pmgpu-bench-io", {2});
  }
  EXPECT_FAILS(already_exists, "did not make", run("-f FILE -s 4K -x 1 -I 1"));
  EXPECT_FAILS(already_exists, "--force replaces it", run("-f FILE -s 4K -x staged -I 1"));
  run("-f FILE -s 4K -x staged -I 1 --force");
  EXPECT_EQ(get(Namespace::open(file_), "mine"), Bytes{1});
}

TEST_F(IoTest, AFailedWriteRemovesOnlyTheFilesThatItMade) {
  const auto fail_in_each_way = [&] {
    EXPECT_FAILS(no_space, "", run("-f FILE -s 900T -x staged -I 1"));
    EXPECT_FAILS(path_unavailable, "p2p", run("-f FILE -s 1M -x p2p -I 1"));
  };
  EXPECT_FAILS(no_space, "needs", run("-f FILE -s 900T -x 1 -I 1"));
  fail_in_each_way();
  EXPECT_FALSE(fs::exists(file_));
  run("-f FILE -s 1M -x staged -I 1 -V");
  fail_in_each_way();
  EXPECT_EQ(results("-f FILE -s 1M -x staged -I 0 -V").at(0).at("bytes"), 1_MiB);
}

TEST_F(IoTest, AMistypedDeviceDoesNotBecomeAFile) {
  for (const std::string way : {"1", "staged"}) {
    EXPECT_FAILS(not_found, "no device", run("-f /dev/nvme999n9 -s 1M -I 1 -x " + way));
  }
}

TEST_F(IoTest, WrongUsageIsRefusedByName) {
  for (const auto& [flags, cause] : {std::pair("-n 0", "the flag '-n' is not supported"),
                                     {"-U", "'-U'"},
                                     {"job.gdsio", "a job file"},
                                     {"-x 3", "transfer type '3' is not supported"},
                                     {"-I 4", "from 0 to 3"},
                                     {"-i 1K", "not a multiple of 4K"},
                                     {"-i 0", "from 4K to 1G"},
                                     {"-i 4K:1M:4K", "a range of sizes"},
                                     {"-w 0", "from 1 to 1024"},
                                     {"-w 3 -i 4K", "too few for 3 workers"}}) {
    std::ostringstream out;
    std::ostringstream err;
    EXPECT_EQ(bench::run_program(words_of(std::string("io -f FILE -s 8K ") + flags), out, err), 2);
    EXPECT_NE(err.str().find(cause), std::string::npos) << err.str();
  }
  EXPECT_FAILS(invalid_argument, "-f", run("-s 8K"));
  EXPECT_FAILS(invalid_argument, "-s", run("-f FILE"));
  EXPECT_FAILS(invalid_argument, "a folder takes -D", run("-f FOLDER -s 8K -x 1"));
  EXPECT_FAILS(not_found, "no folder", run("-D FILE -s 8K -x 1"));
  EXPECT_FAILS(not_found, "write it first", run("-f FILE -s 8K -x 1"));
  EXPECT_TRUE(fs::is_empty(folder_.path()));
  EXPECT_FAILS(no_space, "its disk has", run("-f FILE -s 1000T -x 1 -I 1"));
}

TEST_F(IoTest, EachJobHasItsOwnGpuAndWorkers) {
  const auto jobs = io::parse_options(words_of("-w 2 -f a -d 3 -D b -w 4 -f c -d 1 -s 8K")).jobs;
  ASSERT_EQ(jobs.size(), 3U);
  const auto fields = [&](int i) {
    return std::tuple(jobs[i].place.string(), jobs[i].is_folder, jobs[i].gpu, jobs[i].workers);
  };
  EXPECT_EQ(fields(0), std::tuple("a", false, 3, 2U));
  EXPECT_EQ(fields(1), std::tuple("b", true, std::nullopt, 4U));
  EXPECT_EQ(fields(2), std::tuple("c", false, 1, 2U));
}

TEST_F(IoTest, ARandomPassHasEachRequestOnceAndSeldomTheNext) {
  for (const std::uint64_t count : {1, 2, 3, 64, 1000}) {
    const io::Plan plan(
        {.jobs = {{"file"}}, .random = true, .size = count * 4_KiB, .request_bytes = 4_KiB});
    std::set<std::uint64_t> offsets;
    std::uint64_t in_order = 0;
    for (std::uint64_t i = 0; i < count; ++i) {
      const Extent request = plan.request(plan.shares[0], i);
      EXPECT_EQ(request.bytes, 4_KiB);
      offsets.insert(request.offset);
      in_order += request.end() == plan.request(plan.shares[0], i + 1).offset ? 1 : 0;
    }
    EXPECT_EQ(offsets.size(), count);
    EXPECT_LE(in_order, 2 + (count / 16));
  }
}

class IoMediaTest : public IoTest, public testing::WithParamInterface<MediumKind> {
 protected:
  TestMedium medium_{GetParam()};
};
ON_ALL_MEDIA(IoMediaTest);

TEST_P(IoMediaTest, ANamespaceIsAddedToAndOverwrittenOnlyByForce) {
  file_ = medium_.path();
  {
    Namespace ns = medium_.create();
    put(ns, "mine", {1});
  }
  EXPECT_EQ(results("-f FILE -w 2 -s 64K -i 8K -x auto -I 3 -V").at(1).at("ops"), 8);
  EXPECT_THROW(run("-f FILE -s 64K -x 1 -I 1"), Error);
  EXPECT_EQ(get(medium_.open(), "mine"), Bytes{1});
  if (!is_on_disk(GetParam())) return;
  EXPECT_FAILS(invalid_argument, "reach to", run("-f FILE -s 1T -x 1"));
  EXPECT_EQ(results("-f FILE -s 256K -i 64K -x 1 -I 1 -V --force").at(1).at("ops"), 4);
}

class IoGpuTest : public IoTest {
 protected:
  void SetUp() override {
    require_gpu();
    real_gpu_ = true;
  }
};

TEST_F(IoGpuTest, EveryWayMakesRoundTrips) {
  expect_round_trips("2", "CPU_GPU");
  if (std::getenv("PMGPU_REQUIRE_CUFILE") != nullptr) {
    expect_round_trips("0", "GPUD");
    expect_round_trips("5", "GPUD_ASYNC");
    expect_round_trips("6", "GPU_BATCH");
  }
  expect_round_trips("staged", "PMGPU_STAGED");
}

}  // namespace
}  // namespace pmgpu::test
