#include <algorithm>
#include <tuple>

#include <pmgpu/sssp.hpp>

#include "formats/files/decoders.hpp"
#include "graph/traverse/arc_scan.hpp"
#include "support/graph/graphs.hpp"

namespace pmgpu::test {
namespace {

using Line = std::tuple<VertexId, VertexId, double>;
using Counts = std::map<Line, std::uint64_t>;

Counts stored_lines(const Graph& graph) {
  const std::vector<VertexId> ids = graph.ids();
  const auto positions = graph.group().array("positions").to_vector<Vertex>();
  std::vector<VertexId> id_at(ids.size());
  for (std::size_t rank = 0; rank < ids.size(); ++rank) id_at[positions[rank]] = ids[rank];
  Counts counts;
  scan_arcs_and_repeats(graph, [&](Vertex source, Vertex target, double weight) {
    ++counts[{id_at[source], id_at[target], weight}];
  });
  return counts;
}

Counts given_lines(const PlainGraph& plain) {
  Counts counts;
  for (std::size_t i = 0; i < plain.sources.size(); ++i) {
    ++counts[{plain.sources[i], plain.targets[i], plain.weights[i]}];
  }
  if (plain.directed) return counts;
  for (const auto& [line, count] : Counts(counts)) {
    std::uint64_t& back = counts[{std::get<1>(line), std::get<0>(line), std::get<2>(line)}];
    back = std::max(back, count);
  }
  return counts;
}

/// One edge for each arc, with the sum of its weights.
PlainGraph summed(const PlainGraph& plain) {
  std::map<std::pair<VertexId, VertexId>, double> sums;
  for (std::size_t i = 0; i < plain.sources.size(); ++i) {
    sums[{plain.sources[i], plain.targets[i]}] += plain.weights[i];
  }
  PlainGraph result{.directed = plain.directed};
  for (const auto& [ends, sum] : sums) {
    result.add(ends.first, ends.second);
    result.weights.push_back(sum);
  }
  return result;
}

class RepeatsTest : public testing::Test {
 protected:
  Graph add_up(const PlainGraph& plain, std::uint64_t host_memory = 0) {
    GraphWriter writer(
        {.directed = plain.directed, .host_memory = host_memory, .repeats = Repeats::add_up});
    writer.add_edges(plain.sources, plain.targets, plain.weights);
    Transaction tx = ns_.begin();
    if (ns_.contains("g")) tx.remove("g");
    writer.write(tx, "g");
    tx.commit();
    return {ns_, "g"};
  }

  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
  std::mt19937_64 random_{4};
};

TEST_F(RepeatsTest, EveryLineIsKeptInAnyBudgetAndTheListsHaveTheLightest) {
  // With two vertices, the copies of one line fill many of a small budget's buffers.
  for (const std::uint64_t vertices : {2, 300}) {
    PlainGraph plain = random_graph(random_, vertices, 30'000);
    plain.weigh([&] { return (static_cast<double>(random_() % 5) - 2) / 2; });
    for (const bool directed : {true, false}) {
      plain.directed = directed;
      for (const std::uint64_t host_memory : {64_KiB, 1_GiB}) {
        const Graph graph = plain.store(ns_, "g", host_memory);
        EXPECT_TRUE(stored_lines(graph) == given_lines(plain));
        EXPECT_TRUE(decode_stored(graph) == plain.adjacency());
        EXPECT_EQ(graph.group().layout_version(), 2U);
        if (directed) {
          EXPECT_EQ(graph.edges() + graph.repeats(), plain.sources.size());
        }
      }
    }
  }
}

TEST_F(RepeatsTest, AGraphWithoutAnyKeepsTheFirstLayout) {
  const PlainGraph from_both_ends{
      .directed = false, .sources = {1, 2, 3}, .targets = {2, 1, 3}, .weights = {5, 5, 7}};
  for (const PlainGraph& plain : {from_both_ends, {.sources = {1, 1}, .targets = {2, 2}}}) {
    const Graph graph = plain.store(ns_);
    EXPECT_EQ(graph.repeats(), 0U);
    EXPECT_EQ(graph.group().layout_version(), 1U);
  }
}

TEST_F(RepeatsTest, SumsAreTheSameInAnyBudget) {
  PlainGraph plain = random_graph(random_, 300, 30'000);
  plain.weigh([&] { return static_cast<double>(random_() % 4); });
  for (const bool directed : {true, false}) {
    plain.directed = directed;
    for (const std::uint64_t host_memory : {64_KiB, 1_GiB}) {
      EXPECT_TRUE(stored_lines(add_up(plain, host_memory)) == given_lines(summed(plain)));
    }
  }
}

TEST_F(RepeatsTest, ASumThatOutgrowsTheWeightsWidensTheListsBeforeIt) {
  // The lists are encoded a million arcs at a time, and those of the last two vertices come last.
  PlainGraph plain{.directed = false};
  for (VertexId hub = 0; hub < 600; ++hub) {
    for (VertexId other = 600; other < 1500; ++other) plain.add(hub, other);
  }
  plain.add(1500, 1501);
  plain.weigh([&] { return static_cast<double>(random_() % 256); });
  plain.weights.back() = 400;
  const Group whole = plain.store(ns_, "whole").group();
  plain.weights.back() = 200;
  plain.add(1500, 1501);
  plain.weights.push_back(200);
  const Graph graph = add_up(plain);
  EXPECT_EQ(graph.group().attributes().at("weight_bytes"), "2");
  EXPECT_TRUE(graph.group().contains("light.lists"));
  for (const VertexId source : {0, 777, 1500}) {
    Sssp found(graph, {.on = On::cpu});
    Sssp wanted(Graph(ns_, whole.name()), {.on = On::cpu});
    found.run(source);
    wanted.run(source);
    EXPECT_TRUE(found.distances() == wanted.distances());
  }
}

TEST_F(RepeatsTest, ASumPastEveryDoubleIsRefused) {
  EXPECT_FAILS(bad_input, "add up to more",
               add_up({.sources = {1, 1}, .targets = {2, 2}, .weights = {1e308, 1e308}}));
}

TEST(StoredRepeats, TheFixtureOpensWhole) {
  const char* const named = std::getenv("PMGPU_TEST_FIXTURES");
  const auto stream = decompressed(std::make_shared<FileStream>(
      fs::path(named != nullptr ? named : PMGPU_FIXTURES) / "graph-repeats.pm.zst"));
  const TempFolder folder;
  const Namespace ns = Namespace::open(folder.write("ns", stream->peek(16_MiB)));
  EXPECT_EQ(
      stored_lines(Graph(ns, "payments")),
      (Counts{
          {{0, 1, 5}, 1}, {{0, 1, 100}, 1}, {{0, 1, 250}, 1}, {{1, 2, 1}, 2}, {{2, 0, 0.5}, 1}}));
}

}  // namespace
}  // namespace pmgpu::test
