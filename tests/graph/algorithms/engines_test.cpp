// The engines with a GPU's limits and caches, on CPU threads that count what a GPU would wait for.

#include <bit>
#include <cmath>

#include "graph/algorithms/engines_on.hpp"
#include "graph/traverse/cpu_operators.hpp"
#include "graph/vertex_lookup.hpp"
#include "support/access/pretend_gpu.hpp"
#include "support/graph/references.hpp"

namespace pmgpu::test {
namespace {

struct CountingOperators : CpuOperators {
  static constexpr unsigned kMostHeads = kGapsPerPack;
  static constexpr std::uint64_t kLongestLoneList = kLongestLoneListOnGpu;
  static constexpr std::uint64_t kLeastRead = kTileBytes;
  static inline std::uint64_t launches = 0;
  /// Scans of more than a short list.
  static inline std::uint64_t sweeps = 0;
  static inline std::uint64_t rounds_run = 0;

  using CpuOperators::CpuOperators;

  template <class Step>
  Tally scan(Vertex vertices, const Step& step) const {
    ++launches;
    if (vertices > 1000) ++sweeps;
    return CpuOperators::scan(vertices, step);
  }
  template <class Step>
  void run_rounds(const detail::Rounds<Step>& rounds) const {
    ++launches;
    CpuOperators::run_rounds(rounds);
    rounds_run += rounds.work.counts->current - rounds.first;
  }
};

class EnginesTest : public testing::Test {
 protected:
  /// Searches from vertex 0 of a graph whose ids are 0, 1, 2 and so on.
  template <class Made, class Value>
  auto search(const Graph& graph, auto values, const AccessOptions& options = {}) {
    Made engine(graph, std::make_shared<PretendGpu>(options));
    const std::vector<Vertex> positions = read_positions(graph, Verify::yes);
    CountingOperators::launches = CountingOperators::sweeps = CountingOperators::rounds_run = 0;
    bytes_read_ = engine.run(positions[0]).bytes_read;
    const auto* const by_position = (engine.*values)();
    std::vector<Value> by_id(positions.size());
    for (std::size_t id = 0; id < by_id.size(); ++id)
      by_id[id] = std::bit_cast<Value>(by_position[positions[id]]);
    return by_id;
  }
  void expect_depths(const PlainGraph& plain, const AccessOptions& options = {}) {
    EXPECT_EQ((search<BfsEngineOn<CountingOperators>, std::uint32_t>(plain.store(ns_),
                                                                     &BfsEngine::depths, options)),
              reference_depths(plain.adjacency(), 0));
  }
  void expect_distances(const PlainGraph& plain, const AccessOptions& options = {}) {
    std::vector<double> distances = search<SsspEngineOn<CountingOperators>, double>(
        plain.store(ns_), &SsspEngine::distances, options);
    std::ranges::replace_if(distances, [](double each) { return std::isnan(each); }, INFINITY);
    EXPECT_EQ(distances, reference_distances(plain.adjacency(), 0));
  }
  std::function<double()> up_to(std::uint64_t most) {
    return [this, most] { return static_cast<double>(1 + (random_() % most)); };
  }

  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
  std::mt19937_64 random_{8};
  std::uint64_t bytes_read_ = 0;
};

TEST_F(EnginesTest, ThousandsOfLevelsTakeFewLaunches) {
  for (const Path path : {Path::mapped, Path::staged}) {
    expect_depths(grid_graph(3000, 8), {.path = path});
    EXPECT_LT(CountingOperators::launches, 60U);
    expect_distances(grid_graph(3000, 8).weigh(up_to(255)), {.path = path});
    EXPECT_LT(CountingOperators::launches, 60U);
  }
  expect_distances(grid_graph(64, 64).weigh(up_to(255)));  // whose last list ends in much padding
  EXPECT_LT(CountingOperators::launches, 60U);
}

TEST_F(EnginesTest, ALightPathIsNotSweptForTheFarOrDeferredThatWait) {
  constexpr VertexId kLeaves = 20'000;
  for (const VertexId length : {800, 4000}) {  // the longer makes the hub due at once
    for (const bool directed : {false, true}) {
      PlainGraph plain{.directed = directed};
      for (VertexId leaf = 1; leaf <= kLeaves; ++leaf) {
        plain.add(0, leaf);
        plain.add(leaf, 0);
      }
      plain.weigh([&] { return 1e6 + up_to(1'000'000)(); });
      for (VertexId v = kLeaves; v < kLeaves + length; ++v) plain.add(v == kLeaves ? 0 : v, v + 1);
      plain.weights.resize(plain.sources.size(), 1);
      expect_distances(plain);
      EXPECT_LT(CountingOperators::launches, 400U) << length << ", directed: " << directed;
    }
  }
}

TEST_F(EnginesTest, ScatteredFarVerticesDoNotTakeAHandOverEach) {
  PlainGraph plain = grid_graph(30'000, 1).weigh(up_to(1));
  for (VertexId leaf = 30'000; leaf < 33'000; ++leaf) {
    plain.add(0, leaf);
    plain.weights.push_back(up_to(1'000'000'000)());
  }
  expect_distances(plain);
  EXPECT_LT(CountingOperators::launches, 1000U);
}

TEST_F(EnginesTest, AHubThatComesNearerAtEachLevelDoesNotKeepTheSweepsGoing) {
  constexpr VertexId kHub = 1000;
  PlainGraph plain = grid_graph(kHub, 1).weigh([] { return 0.001; });
  const auto add = [&](VertexId from, VertexId to, double weight) {
    plain.add(from, to);
    plain.weights.push_back(weight);
  };
  for (VertexId v = 0; v < kHub; ++v) add(v, kHub, 100 - (0.002 * static_cast<double>(v)));
  for (VertexId v = kHub + 1; v < 120'000; v += 2) add(v, v + 1, up_to(1000)());
  expect_distances(plain);
  EXPECT_LT(CountingOperators::sweeps, 300U);
}

TEST_F(EnginesTest, FarVerticesDoNotTakeARoundEach) {
  PlainGraph plain = grid_graph(200, 200).weigh(up_to(10));
  expect_distances(plain);
  const std::uint64_t without = CountingOperators::rounds_run;
  for (VertexId leaf = 40'000; leaf < 40'400; ++leaf) {
    plain.add(leaf - 400, leaf);
    plain.weights.push_back(up_to(1'000'000'000)());
  }
  expect_distances(plain);
  EXPECT_LT(CountingOperators::rounds_run, without + 200);
}

TEST_F(EnginesTest, HubsAndOverflowsLeaveTheRoundsWithAnyShareOfTheListsCached) {
  PlainGraph plain = beads_graph(random_, false);
  for (const Path path : {Path::mapped, Path::staged}) {
    for (const std::uint64_t budget : {190_KiB, 230_KiB, 4_MiB}) {
      expect_depths(plain, {.path = path, .gpu_memory = budget});
      expect_distances(PlainGraph(plain).weigh(up_to(999)), {.path = path, .gpu_memory = budget});
    }
  }
}

TEST_F(EnginesTest, ThreadsShareWideRoundsAndOneForest) {
  PlainGraph comb;
  constexpr VertexId kTeeth = 1100;
  for (VertexId v = 1; v < 70 * kTeeth; ++v) {
    comb.add(std::max<VertexId>(v - kTeeth, 0), v);
    if (v > kTeeth && v % 3 == 0) comb.add(v - kTeeth - (v % kTeeth / 2), v);
  }
  expect_depths(comb);
  EXPECT_GT(CountingOperators::rounds_run, 30U);
  expect_distances(comb.weigh(up_to(9)));

  ComponentsEngineOn<CountingOperators> engine(comb.store(ns_), std::make_shared<PretendGpu>());
  EXPECT_EQ(engine.run().components, 1U);
  EXPECT_EQ(std::count(engine.roots(), engine.roots() + (70 * kTeeth), 0), 70 * kTeeth);
}

TEST_F(EnginesTest, MostHeavyArcsOfHubsAreNeverRead) {
  PlainGraph clique{.directed = false};
  for (VertexId v = 0; v < 600; ++v) {
    for (VertexId other = 0; other < v; ++other) clique.add(v, other);
  }
  expect_distances(clique.weigh(up_to(255)), {.gpu_memory = 32_KiB});
  EXPECT_LT(bytes_read_, ns_.group("g").array("weighted.lists").bytes() / 2);
}

TEST_F(EnginesTest, PageRankReadsOnlyWhatItsCacheCannotHold) {
  const Graph graph = random_graph(random_, 3000, 200'000).store(ns_);
  const auto iterate = [&](std::uint64_t budget) {
    RankEngineOn<CountingOperators> engine(
        graph, std::make_shared<PretendGpu>(AccessOptions{.gpu_memory = budget}));
    engine.start_evenly(kWholeMass / graph.vertices());
    bytes_read_ = engine.bytes_read();
    const Mass change = engine.iterate(0, 1).change;
    bytes_read_ = engine.bytes_read() - bytes_read_;
    return change;
  };
  const Mass change = iterate(4_MiB);
  EXPECT_EQ(bytes_read_, 0U);
  EXPECT_EQ(iterate(100_KiB), change);
  const std::uint64_t with_little = bytes_read_;
  EXPECT_EQ(iterate(140_KiB), change);
  EXPECT_EQ(bytes_read_, with_little - 40_KiB);
}

TEST(CachedLists, ThoseOfALargeGraphAreCopiedOnceIfTheyFitTheCache) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  Transaction tx = ns.begin();
  generate_graph(tx, "g", {.model = GraphModel::urand, .scale = 19, .run = {.on = On::cpu}});
  tx.commit();
  const Graph graph(ns, "g");
  const auto search = [&](const Context& context, Path path) {
    const auto gpu = std::make_shared<PretendGpu>(context);
    BfsEngineOn<CountingOperators> engine(graph, gpu);
    engine.run(5);
    EXPECT_EQ(engine.path().path, path);
    return std::pair(std::vector(engine.depths(), engine.depths() + connected_vertices(graph)),
                     gpu->counters().of(path).bytes_read);
  };
  const auto in_place = search(Context({.access = {.cache = 48_MiB}}), Path::mapped);
  const Context context({.access = {.cache = 100_MiB}});
  EXPECT_TRUE(search(context, Path::staged).first == in_place.first);
  const auto later = search(context, Path::staged);
  EXPECT_TRUE(later.first == in_place.first);
  EXPECT_EQ(later.second, 0U);
}

}  // namespace
}  // namespace pmgpu::test
