#include <algorithm>
#include <bit>
#include <cmath>
#include <csignal>
#include <cstring>
#include <set>

#include "graph/build/list_encoder.hpp"
#include "graph/generate/edge_model.hpp"
#include "support/graph/graphs.hpp"

namespace pmgpu::test {
namespace {

TEST(ListCodec, EveryTileDecodesAloneAtEveryWidth) {
  std::mt19937_64 random(1);
  for (unsigned round = 0; round < 640; ++round) {
    std::set<Vertex> targets;
    for (auto count = 1 + (random() % 200); count > 0; --count) {
      const std::uint64_t low = random() % (2ULL << (round % 32));
      targets.insert(static_cast<Vertex>((round % 3 == 0 ? 0xF0000000U + low : low) % kNoVertex));
    }
    std::vector<Arc> arcs(targets.begin(), targets.end());
    ListEncoder encoder;
    encoder.reset(2 * arcs.size());
    encoder.add_list(std::span(arcs).first(random() % arcs.size()));
    const std::size_t start = encoder.add_list(arcs);
    encoder.finish();

    std::vector<Arc> decoded;
    for (std::size_t at = round_down(start, kTileBytes); at < encoder.bytes().size();
         at += kTileBytes) {
      std::array<std::uint32_t, kTileWords> tile{};
      std::memcpy(tile.data(), &encoder.bytes()[at], kTileBytes);
      const auto begin = static_cast<unsigned>(std::max(at, start) - at);
      Piece{tile.data(), begin, kTileBytes, kNoVertex, false}.for_each([&](Vertex v) {
        decoded.push_back(v);
        return true;
      });
      ASSERT_GE(decoded.size(), std::min<std::size_t>(arcs.size(), kGapsPerPack - 1));
    }
    ASSERT_EQ(decoded, arcs) << round;
  }
}

class BuilderTest : public testing::Test {
 protected:
  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
  std::mt19937_64 random_{2};
};

TEST_F(BuilderTest, StoresBothDirectionsWhetherOrNotItSpills) {
  PlainGraph plain = random_graph(random_, 5000, 150'000);
  plain.directed = true;
  const PlainGraph reverse{
      .lone_vertices = plain.lone_vertices, .sources = plain.targets, .targets = plain.sources};
  const Adjacency unweighted = plain.adjacency();
  const Adjacency out =
      plain.weigh([&] { return static_cast<double>(random_() % 1000) / 8; }).adjacency();
  const Adjacency in = reverse.adjacency();
  for (const std::uint64_t host_memory : {64_KiB, 1_GiB}) {
    const Graph graph = plain.store(ns_, "g", host_memory);
    EXPECT_TRUE(decode_stored(graph) == out);
    EXPECT_TRUE(decode_stored(graph, "out") == unweighted);
    EXPECT_TRUE(decode_stored(graph, "in") == in);
  }
}

TEST_F(BuilderTest, SpilledEdgesAreKeptUntilTheirLastUse) {
  PlainGraph plain = random_graph(random_, 50'000, 1'500'000);
  plain.weigh([&] { return static_cast<double>(random_() % 1000) / 7; });
  for (const bool directed : {false, true}) {
    plain.directed = directed;
    const Group in_memory = plain.store(ns_, "a", 1_GiB).group();
    const Group spilled = plain.store(ns_, "b", 30_MiB).group();
    EXPECT_EQ(spilled.attributes(), in_memory.attributes());
    for (const std::string side : {"out", "weighted", directed ? "in" : "light"}) {
      EXPECT_TRUE(spilled.array(side + ".lists").to_vector<std::uint8_t>() ==
                  in_memory.array(side + ".lists").to_vector<std::uint8_t>())
          << side;
    }
  }
}

TEST_F(BuilderTest, WeightsTakeTheNarrowestExactType) {
  const std::vector<std::pair<double, std::string>> cases{{255, "1"},    {256, "2"}, {65536, "4"},
                                                          {0x1p32, "8"}, {-1, "8"},  {0.1, "8"}};
  for (const auto& [weight, bytes] : cases) {
    const PlainGraph plain{
        .directed = false, .sources = {1, 2, 3}, .targets = {2, 3, 2}, .weights = {weight, 9, 0}};
    const Graph graph = plain.store(ns_);
    EXPECT_EQ(graph.group().attributes().at("weight_bytes"), bytes);
    EXPECT_EQ(decode_stored(graph), plain.adjacency());
  }
}

TEST_F(BuilderTest, LightListsHoldTheHubsArcsBelowTheLimit) {
  PlainGraph plain = cores_graph(random_, 2, 400);
  const Graph graph = plain.weigh([&] { return static_cast<double>(random_() % 1600); }).store(ns_);
  const auto limit =
      std::bit_cast<double>(std::stoll(graph.group().attributes().at("light_limit")));
  EXPECT_NEAR(limit, 100, 30);
  Adjacency expected = plain.adjacency();
  for (auto& [id, arcs] : expected) {
    const bool is_hub = arcs.size() > 50;
    std::erase_if(arcs, [&](const auto& arc) { return !is_hub || arc.second >= limit; });
  }
  EXPECT_TRUE(decode_stored(graph, "light") == expected);
}

TEST_F(BuilderTest, LightListsAreLeftOutWhereTheyCannotHelp) {
  const auto has_light_lists = [&](const PlainGraph& plain) {
    const Graph graph = plain.store(ns_);
    EXPECT_EQ(graph.group().attributes().contains("light_limit"),
              graph.group().contains("light.lists"));
    return graph.group().contains("light.lists");
  };
  const auto up_to = [&](std::uint64_t most) {
    return [this, most] { return static_cast<double>(random_() % (most + 1)); };
  };
  PlainGraph plain = cores_graph(random_, 1, 200);
  EXPECT_FALSE(has_light_lists(plain));
  EXPECT_FALSE(has_light_lists(plain.weigh(up_to(1))));
  EXPECT_TRUE(has_light_lists(plain.weigh(up_to(999))));
  plain.directed = true;
  EXPECT_FALSE(has_light_lists(plain));
  EXPECT_FALSE(has_light_lists(grid_graph(30, 30).weigh(up_to(999))));

  PlainGraph repeated{.directed = false};
  for (VertexId edge = 0; edge < 10'000; ++edge) repeated.add(0, 1 + (edge % 100));
  EXPECT_FALSE(has_light_lists(repeated.weigh(up_to(999))));
}

TEST_F(BuilderTest, HubsComeFirstAndExtremeIdsSurvive) {
  constexpr VertexId kLeast = std::numeric_limits<VertexId>::min();
  constexpr VertexId kMost = std::numeric_limits<VertexId>::max();
  const Graph graph =
      PlainGraph{.lone_vertices = {0}, .sources = {kMost, kMost}, .targets = {kLeast, 5}}.store(
          ns_);
  EXPECT_EQ(graph.ids(), (std::vector<VertexId>{kLeast, 0, 5, kMost}));
  EXPECT_EQ(graph.group().array("positions").to_vector<Vertex>(),
            (std::vector<Vertex>{1, 3, 2, 0}));
}

TEST_F(BuilderTest, NamesAreRankedByTheirBytesAndTakeIntegersIn) {
  using Names = std::vector<std::string_view>;
  GraphWriter writer;
  writer.add_edges(std::vector<VertexId>{10}, std::vector<VertexId>{9});
  writer.add_named_edges(Names{"é", "9"}, Names{"Z z", "é"});
  writer.add_named_vertices(Names{"lone"});
  EXPECT_FAILS(invalid_argument, "is empty", writer.add_named_vertices(Names{""}));
  EXPECT_FAILS(invalid_argument, "line break", writer.add_named_edges(Names{"a"}, Names{"b\n"}));
  EXPECT_FAILS(invalid_argument, "4096", writer.add_named_vertices(Names{std::string(4097, 'x')}));
  Transaction tx = ns_.begin();
  writer.write(tx, "g");
  tx.commit();
  const Graph graph(ns_, "g");
  EXPECT_EQ(graph.names(), (std::vector<std::string>{"10", "9", "Z z", "lone", "é"}));
  EXPECT_EQ(decode_stored(graph),
            (Adjacency{{0, {{1, 0}}}, {1, {{4, 0}}}, {2, {}}, {3, {}}, {4, {{2, 0}}}}));
  for (const VertexId id : graph.ids()) EXPECT_EQ(graph.find(graph.name_of(id)), id);
  EXPECT_FAILS(not_found, "no vertex 'Z'", graph.find("Z"));
  EXPECT_FAILS(not_found, "no vertex 5", graph.name_of(5));
}

TEST_F(BuilderTest, ALineBreakIsFoundAnywhereInAName) {
  GraphWriter writer;
  for (std::size_t length = 1; length < 26; ++length) {
    for (std::size_t at = 0; at < length; ++at) {
      std::string name(length, length % 2 == 0 ? 'x' : '\xe9');
      const std::vector<std::string_view> names{name};
      for (const char ending : {'\n', '\r', '\0'}) {
        name[at] = ending;
        EXPECT_FAILS(invalid_argument, "line break", writer.add_named_vertices(names));
      }
      name[at] = '\t';
      EXPECT_NO_THROW(writer.add_named_vertices(names));
    }
  }
}

TEST_F(BuilderTest, ManyNamesOfAnyLengthKeepTheirEdges) {
  std::vector<std::string> names(30'000);
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = std::to_string(i).append(i % 70, 'x');
  }
  const std::vector<std::string_view> views(names.begin(), names.end());
  GraphWriter writer;
  writer.add_named_edges(std::span(views).first(views.size() - 1), std::span(views).subspan(1));
  Transaction tx = ns_.begin();
  writer.write(tx, "g");
  tx.commit();
  const Graph graph(ns_, "g");
  const std::vector<std::string> stored = graph.names();
  ASSERT_EQ(stored.size(), names.size());
  EXPECT_EQ(graph.edges(), names.size() - 1);
  for (const auto& [id, neighbours] : decode_stored(graph)) {
    for (const auto& [other, weight] : neighbours) {
      ASSERT_EQ(stored[other], names[std::stoul(stored[id]) + 1]);
    }
  }
}

TEST_F(BuilderTest, RefusesEdgesThatDoNotAddUp) {
  GraphWriter writer;
  const std::vector<VertexId> one{1};
  EXPECT_FAILS(invalid_argument, "do not make edges", writer.add_edges(one, {}));
  EXPECT_FAILS(invalid_argument, "finite", writer.add_edges(one, one, std::vector{std::nan("")}));
  writer.add_edges(one, one);
  EXPECT_FAILS(invalid_argument, "all edges", writer.add_edges(one, one, std::vector{1.0}));
  Transaction tx = ns_.begin();
  writer.write(tx, "g");
  EXPECT_FAILS(invalid_argument, "has written", writer.write(tx, "h"));
  tx.create_group("table", "table", 1);
  tx.create_group("future", "graph", 3);
  tx.commit();
  EXPECT_FAILS(wrong_type, "not a graph", Graph(ns_, "table"));
  EXPECT_FAILS(unsupported_format, "layout version 3", Graph(ns_, "future"));
}

TEST(Import, AKillOrCancelAtAnyStageLeavesTheNamespaceAsItWas) {
  const TestMedium medium(MediumKind::file);
  std::mt19937_64 random(3);
  const PlainGraph old = random_graph(random, 100, 500);
  const PlainGraph next = random_graph(random, 2000, 70'000);
  {
    Namespace ns = medium.create();
    old.store(ns);
  }
  const auto replace = [&](int steps, const std::function<void()>& stop) {
    GraphWriter writer({.progress = [&](auto, auto, auto) { steps-- == 0 ? stop() : void(); }});
    writer.add_edges(next.sources, next.targets);
    Namespace ns = medium.open(Mode::write);
    Transaction tx = ns.begin();
    tx.remove("g");
    writer.write(tx, "g");
    tx.commit();
    return true;
  };
  // The later steps fall after the out-lists have been written to the namespace.
  for (int steps = 0; steps < 6; ++steps) {
    const auto die = [] { static_cast<void>(raise(SIGKILL)); };
    EXPECT_EQ(wait_for(start_child([&] { return replace(steps, die); })), -SIGKILL);
    EXPECT_FAILS(io, "cancelled", replace(steps, [] { throw Error(Errc::io, "cancelled"); }));
    EXPECT_EQ(decode_stored(Graph(medium.open(), "g")), old.adjacency());
    EXPECT_TRUE(medium.open().check().ok());
  }
}

class GenerateTest : public BuilderTest, public testing::WithParamInterface<On> {
 protected:
  void SetUp() override {
    if (GetParam() == On::gpu) require_gpu();
  }

  Graph generate(GenerateOptions options) {
    options.run.on = GetParam();
    Transaction tx = ns_.begin();
    if (ns_.contains("g")) tx.remove("g");
    EXPECT_EQ(generate_graph(tx, "g", options).on, GetParam());
    tx.commit();
    return {ns_, "g"};
  }
};
INSTANTIATE_TEST_SUITE_P(Processors, GenerateTest, testing::Values(On::cpu, On::gpu),
                         [](const auto& test) { return test.param == On::gpu ? "Gpu" : "Cpu"; });

TEST_P(GenerateTest, StoresExactlyTheModelsEdgesInAnyBudget) {
  for (const GraphModel model : {GraphModel::kron, GraphModel::urand}) {
    for (const auto& [scale, budget] : {std::pair{1U, 0_MiB}, {12U, 0_MiB}, {13U, 1_MiB}}) {
      const GenerateOptions options{
          .model = model,
          .scale = scale,
          .seed = scale,
          .run = {.access = {.gpu_memory = budget, .host_memory = budget}}};
      const EdgeModel edges(options);
      PlainGraph plain{.directed = false};
      for (VertexId id = 0; id < 1 << scale; ++id) plain.lone_vertices.push_back(id);
      for (std::uint64_t i = 0; i < edges.edges(); ++i) {
        plain.add(source_of(edges.edge(i)), target_of(edges.edge(i)));
      }
      EXPECT_TRUE(decode_stored(generate(options)) == plain.adjacency()) << scale;
    }
  }
}

TEST_P(GenerateTest, AGridIsSquareOrTwiceAsWide) {
  for (const unsigned scale : {1, 2, 7, 12}) {
    EXPECT_TRUE(decode_stored(generate({.model = GraphModel::grid, .scale = scale})) ==
                grid_graph(1 << ((scale + 1) / 2), 1 << (scale / 2)).adjacency())
        << scale;
  }
}

TEST_P(GenerateTest, KroneckerIsSkewedAndShuffledWithSymmetricWeights) {
  const Adjacency graph = decode_stored(generate({.scale = 12, .weighted = true}));
  std::set<double> weights;
  std::size_t isolated = 0;
  std::pair<std::size_t, VertexId> hub;
  for (const auto& [id, neighbours] : graph) {
    isolated += neighbours.empty() ? 1 : 0;
    hub = std::max(hub, {neighbours.size(), id});
    for (const auto& [other, weight] : neighbours) {
      ASSERT_EQ(graph.at(other).at(id), weight);
      weights.insert(weight);
    }
  }
  // An id with k one bits expects 2 * 16 * 4096 * 0.76^(12 - k) * 0.24^k edge ends, which leaves
  // about 755 ids with none.
  EXPECT_NEAR(static_cast<double>(isolated), 755, 75);
  EXPECT_GT(hub.first, 1000U);
  EXPECT_NE(hub.second, 0);
  EXPECT_EQ(weights.size(), 255U);
  EXPECT_EQ(*weights.begin(), 1);
  EXPECT_FAILS(invalid_argument, "from 1 to 31", generate({.scale = 32}));
}

}  // namespace
}  // namespace pmgpu::test
