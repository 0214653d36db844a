// Graphs that a GPU or a stand-in builds from arrays, beside those of a GraphWriter.

#include "graph/build/array_builder.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "access/processor/context.hpp"
#include "access/processor/cpu_processor.hpp"
#include "graph/traverse/arc_scan.hpp"
#include "graph/vertex_lookup.hpp"
#include "support/graph/graphs.hpp"

namespace pmgpu::test {
namespace {

class HostBuildKernels final : public BuildKernels {
 public:
  void run(const EdgeStep& any, std::uint64_t count) override {
    std::visit(
        [=](const auto& step) {
          for (std::uint64_t i = count; i-- > 0;) step(i);
        },
        any.step);
  }
  std::uint64_t scratch_bytes(std::uint64_t /*capacity*/) override { return 1; }

  void sort(DoubleBuffer& keys, DoubleBuffer& values, std::uint64_t count, unsigned bits,
            std::span<std::byte> /*scratch*/) override {
    std::vector<std::uint64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {},
                             [&](std::uint64_t i) { return keys.current[i] << (64 - bits); });
    for (DoubleBuffer* const words : {&keys, &values}) {
      if (words->current == nullptr) continue;
      std::ranges::transform(order, words->spare,
                             [&](std::uint64_t i) { return words->current[i]; });
      std::swap(words->current, words->spare);
    }
  }

  void unique(DoubleBuffer& keys, std::uint64_t count, std::uint64_t* left,
              std::span<std::byte> /*scratch*/) override {
    *left = std::unique_copy(keys.current, keys.current + count, keys.spare) - keys.spare;
    std::swap(keys.current, keys.spare);
  }
};

class UploadingGpu final : public CpuProcessor {
 public:
  explicit UploadingGpu(std::uint64_t budget)
      : CpuProcessor(AccessOptions{}), budget_("GPU", budget) {}

  [[nodiscard]] const Budget& own_budget() const override { return budget_; }
  [[nodiscard]] bool can_address(std::span<const std::byte> /*memory*/) const override {
    return false;
  }

 private:
  Budget budget_;
};

template <class T>
NumberList numbers_of(const std::vector<T>& values) {
  return {std::as_bytes(std::span(values)).data(), values.size(),
          ElementType::of<T>().dtype.value_or(Dtype{}), sizeof(T)};
}

auto all_about(const Graph& graph) {
  std::vector<std::tuple<Vertex, Vertex, double>> arcs;
  scan_arcs_and_repeats(
      graph, [&](Vertex from, Vertex to, double weight) { arcs.emplace_back(from, to, weight); });
  scan_arcs(graph, Lists::in,
            [&](Vertex from, Vertex to, double) { arcs.emplace_back(from, to, 0); });
  return std::tuple(graph.group().attributes(), graph.group().members(), graph.ids(),
                    read_positions(graph, Verify::yes), arcs);
}

class ArrayBuilderTest : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam()) require_gpu();
  }

  /// False if the budget is too small.
  bool build(const EdgeLists& edges, const NumberList& vertices, bool directed,
             std::uint64_t budget) {
    Transaction tx = ns_.begin();
    if (ns_.contains("built")) tx.remove("built");
    const CreateGraphOptions options{directed, {.on = On::gpu, .access = {.gpu_memory = budget}}};
    bool fits = true;
    if (GetParam()) {
      fits = create_graph(tx, "built", edges, vertices, options).on == On::gpu;
    } else {
      UploadingGpu gpu(budget);
      HostBuildKernels kernels;
      try {
        ArrayBuilder(gpu, kernels, edges, vertices)
            .write(tx, "built", options, make_scratch(make_host_budget(0, {}), {}));
      } catch (const Error& error) {
        if (error.code() != Errc::over_budget) throw;
        fits = false;
      }
    }
    tx.commit();
    return fits;
  }
  bool build(const PlainGraph& plain, std::uint64_t budget = 64_MiB) {
    return build({numbers_of(plain.sources), numbers_of(plain.targets), numbers_of(plain.weights)},
                 numbers_of(plain.lone_vertices), plain.directed, budget);
  }
  void expect_built(const PlainGraph& plain) {
    EXPECT_TRUE(all_about(Graph(ns_, "built")) == all_about(plain.store(ns_)));
  }

  std::mt19937_64 random_{1};
  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
};
INSTANTIATE_TEST_SUITE_P(On, ArrayBuilderTest, testing::Bool(),
                         [](const auto& test) { return test.param ? "gpu" : "host"; });

TEST_P(ArrayBuilderTest, TheGraphIsThatOfAWriterInOneRangeOrMany) {
  const std::vector<std::function<double()>> weighers{
      nullptr, [&] { return static_cast<double>(random_() % 3); },
      [&] { return static_cast<double>(random_() % 70'000); },
      [&] { return (static_cast<double>(random_() % 5) / 4) - 0.5; }};
  for (const auto& weigher : weighers) {
    for (const bool directed : {true, false}) {
      PlainGraph plain = random_graph(random_, 1500, 40'000);
      plain.directed = directed;
      plain.add(std::numeric_limits<VertexId>::min(), std::numeric_limits<VertexId>::max());
      if (weigher) plain.weigh(weigher);
      for (const std::uint64_t budget : {64_MiB, 1_MiB}) {
        ASSERT_TRUE(build(plain, budget));
        expect_built(plain);
      }
    }
  }
}

TEST_P(ArrayBuilderTest, NarrowNumbersAndColumnsOfPairsAreReadAsTheyLie) {
  const std::vector<std::int32_t> pairs{-3, -2, -2, -1, -1, -3, -2, -1};
  const std::vector<std::uint32_t> vertices{4'000'000'000};
  const std::vector<float> weights{0.5F, 2, 3, 1};
  const auto column = [&](std::size_t number) {
    return NumberList{std::as_bytes(std::span(pairs).subspan(number)).data(), 4, Dtype::int32, 8};
  };
  ASSERT_TRUE(
      build({column(0), column(1), numbers_of(weights)}, numbers_of(vertices), true, 64_MiB));
  expect_built({true, {4'000'000'000}, {-3, -2, -1, -2}, {-2, -1, -3, -1}, {0.5, 2, 3, 1}});
}

TEST_P(ArrayBuilderTest, WeightsThatCannotBeStoredAreRefused) {
  EXPECT_FAILS(invalid_argument, "finite",
               build({true, {}, {0, 1}, {1, 0}, {1, std::numeric_limits<double>::infinity()}}));
  const std::vector<std::int64_t> ids{0};
  for (const std::int64_t weight :
       {(std::int64_t{1} << 53U) + 1, std::numeric_limits<std::int64_t>::max()}) {
    EXPECT_FAILS(invalid_argument, "would round",
                 build({numbers_of(ids), numbers_of(ids), numbers_of(std::vector{weight})}, {},
                       true, 64_MiB));
  }
  EXPECT_FALSE(ns_.contains("built"));
}

TEST_P(ArrayBuilderTest, TooManyVerticesOrTooLargeAHubAreLeftToTheCpu) {
  PlainGraph hub;
  for (VertexId edge = 0; edge < 50'000; ++edge) hub.add(0, edge % 9);
  for (const PlainGraph& plain : {grid_graph(300, 200), hub}) {
    EXPECT_FALSE(build(plain, 1_MiB));
    if (GetParam()) expect_built(plain);
  }
}

TEST(CreateGraph, WithoutAGpuItIsAWritersWork) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  const PlainGraph plain{false, {9}, {0, 1, 1}, {1, 2, 2}, {4, 5, 6}};
  Transaction tx = ns.begin();
  EXPECT_FAILS(invalid_argument, "do not make edges",
               create_graph(tx, "built", {plain.sources, plain.lone_vertices}));
  const EdgeArrays edges{plain.sources, plain.targets, plain.weights, plain.lone_vertices};
  EXPECT_EQ(create_graph(tx, "built", edges, {.directed = false, .run = {.gpu = 99}}).on, On::cpu);
  tx.commit();
  EXPECT_TRUE(all_about(Graph(ns, "built")) == all_about(plain.store(ns)));
}

}  // namespace
}  // namespace pmgpu::test
