#include <algorithm>
#include <cstdlib>

#include <pmgpu/pagerank.hpp>

#include "bench/cases/graph_cases.hpp"
#include "bench/cases/nvme_cases.hpp"
#include "bench/cases/query_cases.hpp"
#include "bench/cases/transfer_cases.hpp"
#include "support/graph/references.hpp"

namespace pmgpu::test {
namespace {

class CasesTest : public testing::TestWithParam<On> {
 protected:
  void SetUp() override {
    target_.raw_pass = [this](std::uint64_t bytes) {
      return [this, bytes] { raw_bytes_ = bytes; };
    };
    if (GetParam() == On::cpu) return;
    require_gpu();
#ifdef PMGPU_HAS_CUDA
    target_ = bench::gpu_target();
    settings_.sizes.graph_scale = 14;
#endif
  }

  TempFolder disk_;
  bench::Settings settings_{
      .disk = disk_.path(),
      .on = GetParam(),
      .sizes = {
          .disk_bytes = 16_MiB, .transfer_bytes = 32_KiB, .table_rows = 70'000, .graph_scale = 10}};
  std::uint64_t raw_bytes_ = 0;
  bench::Target target_ = bench::cpu_target();
};
INSTANTIATE_TEST_SUITE_P(Processors, CasesTest, testing::Values(On::cpu, On::gpu),
                         [](const auto& test) { return test.param == On::gpu ? "Gpu" : "Cpu"; });

TEST_P(CasesTest, EveryCaseVerifiesItsAnswers) {
  const auto expect_sound = [&](const bench::Result& result, std::uint64_t raw_bytes_per_edge) {
    EXPECT_TRUE(result.verified) << result.details;
    EXPECT_NEAR(result.ratio, result.baseline_value / result.value, 1e-9 * result.ratio);
    EXPECT_GT(result.details.at("first_result_seconds_cold_file"), 0);
    if (GetParam() == On::gpu) return;
    EXPECT_EQ(raw_bytes_, raw_bytes_per_edge * result.details.at("edges").get<std::uint64_t>());
  };
  bench::GraphRig grid(settings_, GraphModel::grid, Lists::out);
  expect_sound(bench::run_bfs(grid, target_), 0);
  bench::GraphRig weighted(settings_, GraphModel::kron, Lists::weighted);
  expect_sound(bench::run_sssp(weighted, target_), 8);
  bench::GraphRig urand(settings_, GraphModel::urand, Lists::out);
  expect_sound(bench::run_bfs(urand, target_), 4);
  bench::GraphRig kron(settings_, GraphModel::kron, Lists::out);
  for (const auto run : {bench::run_bfs, bench::run_pagerank, bench::run_components}) {
    expect_sound(run(kron, target_), 4);
  }
}

TEST_P(CasesTest, AGraphCaseLeavesTheUsersNamespacesAsTheyWere) {
  const TempFolder memory("/dev/shm");
  settings_.pmem = memory / "one.pm";
  settings_.disk = disk_ / "other.pm";
  const Bytes own = random_bytes(100, 1);
  const std::array places{std::pair(settings_.pmem, "pmgpu-bench"),
                          std::pair(settings_.disk, "pmgpu-bench+")};
  for (const auto& [path, name] : places) {
    Namespace ns = Namespace::create(path);
    put(ns, name, own);
  }
  {
    bench::GraphRig rig(settings_, GraphModel::urand, Lists::out);
    EXPECT_TRUE(bench::run_components(rig, target_).verified);
  }
  for (const auto& [path, name] : places) {
    const Namespace ns = Namespace::open(path, Mode::read);
    EXPECT_EQ(ns.list().size(), 1U);
    EXPECT_EQ(ns.array(name).to_vector<std::uint8_t>(), own);
  }
}

TEST_P(CasesTest, TheQueryCasesVerifyTheirAnswers) {
  bench::TableRig rig(settings_);
  for (const auto& [run, columns] : {std::pair(&bench::run_q6, 4), {&bench::run_q1, 7}}) {
    const bench::Result result = run(rig, target_);
    EXPECT_TRUE(result.verified) << result.details;
    EXPECT_LT(result.details.at("bytes_read"), 70'000 * 4 * columns / 2.4);
    EXPECT_EQ(raw_bytes_, GetParam() == On::gpu ? 0U : 70'000U * 4 * columns);
  }
}

TEST_P(CasesTest, TheDriveCasesVerifyTheirBytesAndLeaveNothing) {
  settings_.prefixes = {"nvme.read", "nvme.write"};
  const auto rig = bench::make_disk_rig(settings_, target_);
  EXPECT_TRUE(bench::run_nvme_read(*rig).verified);
  const bench::Result written = bench::run_nvme_write(*rig);
  EXPECT_TRUE(written.verified);
  EXPECT_EQ(written.details.at("bytes"), 16_MiB);
  EXPECT_GT(written.details.at("cpu_seconds_per_gb"), 0);
  EXPECT_TRUE(fs::is_empty(disk_.path()));
}

TEST_P(CasesTest, TheReadCasesShareTheirRoundsAndOnlyOneNeedsCuFile) {
  if (GetParam() == On::cpu) GTEST_SKIP() << "nvme.cufile has no CPU twin";
  const auto rig = bench::make_disk_rig(settings_, target_);
  const bench::Result read = bench::run_nvme_read(*rig);
  EXPECT_TRUE(read.verified);
  EXPECT_TRUE(fs::is_empty(disk_.path()));
  try {
    const bench::Result other = bench::run_nvme_cufile(*rig);
    EXPECT_TRUE(other.verified);
    EXPECT_EQ(other.value, read.value);
    EXPECT_EQ(other.baseline, "best cuFileRead");
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Errc::path_unavailable) << error.what();
    EXPECT_EQ(std::getenv("PMGPU_REQUIRE_CUFILE"), nullptr) << error.what();
  }
}

TEST_P(CasesTest, TheSweepsCoverEachSizeAndNoticeWrongBytes) {
  using bench::Route;
  const auto expect_sweep = [](const bench::Result& result, std::size_t directions) {
    EXPECT_TRUE(result.verified);
    const bench::Json& sweep = result.details.at("sweep");
    ASSERT_EQ(sweep.size(), 3 * directions);
    EXPECT_EQ(sweep.front().at("bytes"), 4_KiB);
    EXPECT_EQ(sweep.back().at("bytes"), 32_KiB);
    EXPECT_EQ(sweep.back().at("value"), result.value);
  };
  expect_sweep(bench::run_pinning(settings_, target_), 1);
  for (const Route route : {Route::pageable, Route::pinned, Route::mapped, Route::duplex}) {
    expect_sweep(bench::run_transfer(settings_, target_, route), route == Route::duplex ? 1 : 2);
    bench::Target idle = target_;
    idle.fill_random = [](std::span<bench::Word>, std::uint64_t) {};
    EXPECT_FALSE(bench::run_transfer(settings_, idle, route).verified);
  }
}

TEST_P(CasesTest, TheChecksAcceptTheRightAnswersAndNoOthers) {
  const EdgeModel model({.model = GraphModel::urand, .scale = 8, .edge_factor = 1});
  PlainGraph plain{.directed = false};
  std::vector<Vertex> positions;
  for (Vertex id = 0; id < 256; ++id) {
    const Arc edge = model.edge(id);
    positions.push_back(255 - id);
    plain.lone_vertices.push_back(id);
    plain.add(source_of(edge), target_of(edge));
    plain.weights.push_back(model.weight(make_arc(255 - source_of(edge), 255 - target_of(edge))));
  }
  const VertexId source = plain.sources[0];
  const auto checks = target_.checks(model);
  const auto expect_only = [](const auto& right, auto other, const auto& accepts) {
    EXPECT_TRUE(accepts(right));
    for (std::size_t id = 0; id < right.size(); id += 8) {
      for (const auto value : {right[id] + 1, right[id] - 1, other}) {
        auto changed = right;
        changed[id] = value;
        EXPECT_EQ(accepts(changed), changed == right) << id;
      }
    }
  };
  expect_only(reference_depths(plain.adjacency(), source), Bfs::kUnreached,
              [&](const auto& depths) { return checks->are_shortest(depths, source, {}); });
  std::vector<std::uint32_t> lengths;
  for (const double distance : reference_distances(plain.adjacency(), source)) {
    lengths.push_back(static_cast<std::uint32_t>(std::min<double>(distance, Bfs::kUnreached)));
  }
  expect_only(lengths, Bfs::kUnreached,
              [&](const auto& tried) { return checks->are_shortest(tried, source, positions); });
  expect_only(reference_labels(plain.adjacency()), VertexId{0},
              [&](const auto& labels) { return checks->are_components(labels); });

  Namespace ns = Namespace::create(disk_ / "ns");
  const Graph graph = plain.store(ns);
  const std::vector<double> before = reference_scores(plain.adjacency(), 0.85, 2);
  expect_only(reference_scores(plain.adjacency(), 0.85, 3), 0.0, [&](const auto& after) {
    return bench::is_next_ranking(graph, 0.85, before, after);
  });
}

}  // namespace
}  // namespace pmgpu::test
