// Files ten times the host budget.

#include <pmgpu/bfs.hpp>
#include <pmgpu/graph_writer.hpp>

#include "base/random.hpp"
#include "support/host_transfers.hpp"
#include "support/media.hpp"
#include "support/system.hpp"

namespace pmgpu::test {
namespace {

/// What docs/api.md allows beyond the budgets.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::uint64_t kBeyondBudget = 1_GiB;
#else
constexpr std::uint64_t kBeyondBudget = 8_MiB;
#endif

TEST(LargeFileTest, AStreamedSumEqualsTheMappedOneWithinTheBudget) {
  constexpr std::uint64_t kBudget = 6_MiB;
  constexpr std::uint64_t kGpuMemory = 2_MiB;  // which here is host memory too
  const ElementType type = ElementType::of<std::uint64_t>();
  const auto store_and_sum = [&](const TestMedium& medium, Path expected) {
    const auto gpu =
        pretend_gpu({.path = expected, .gpu_memory = kGpuMemory, .host_memory = kBudget});
    Namespace ns = medium.create();
    Transaction tx = ns.begin();
    LateUser filler(gpu, [](std::byte* window, Range elements) {
      for (std::uint64_t i = 0; i < elements.count; ++i)
        reinterpret_cast<std::uint64_t*>(window)[i] = random_at(1, elements.first + i);
    });
    stream_into(gpu, type, tx.create<std::uint64_t>("x", {10 * kBudget / type.bytes}), {}, filler);
    tx.commit();
    std::uint64_t sum = 0;
    LateUser adder(gpu, [&](std::byte* window, Range elements) {
      for (std::uint64_t i = 0; i < elements.count; ++i)
        sum += reinterpret_cast<std::uint64_t*>(window)[i] * (elements.first + i);
    });
    EXPECT_EQ(stream_from(gpu, type, ns.array("x"), {}, adder).path, expected);
    return sum;
  };
  const std::uint64_t mapped = store_and_sum(TestMedium(MediumKind::memory), Path::mapped);
  EXPECT_NE(mapped, 0U);
  EXPECT_LE(peak_memory_of([&] {
              EXPECT_EQ(store_and_sum(TestMedium(MediumKind::file), Path::staged), mapped);
            }),
            kBudget + kGpuMemory + kBeyondBudget);
}

class LargeGraphTest : public testing::TestWithParam<On> {
  void SetUp() override {
    if (GetParam() == On::gpu) require_gpu();
  }
};
INSTANTIATE_TEST_SUITE_P(On, LargeGraphTest, testing::Values(On::cpu, On::gpu),
                         [](const auto& test) { return test.param == On::gpu ? "Gpu" : "Cpu"; });

TEST_P(LargeGraphTest, BfsEqualsTheMappedOneWithinTheBudget) {
  const TestMedium disk(MediumKind::file);
  const TestMedium memory(MediumKind::memory);
  {
    Namespace ns = disk.create();
    Transaction tx = ns.begin();
    generate_graph(tx, "g",
                   {.model = GraphModel::urand,
                    .scale = GetParam() == On::gpu ? 20U : 16U,
                    .edge_factor = 128});
    tx.commit();
  }
  fs::copy_file(disk.path(), memory.path());
  drop_page_cache(disk.path());
  const std::uint64_t budget = fs::file_size(disk.path()) / 10;
  const auto search = [&](const TestMedium& medium, Path expected) {
    Bfs bfs(Graph(medium.open(), "g"),
            {.on = GetParam(),
             .access = {.path = expected == Path::mapped ? expected : Path::automatic,
                        .host_memory = budget}});
    EXPECT_EQ(bfs.path().path, expected);
    EXPECT_GT(bfs.run(1).reached, 65'000U);
    EXPECT_GT(bfs.counters(expected).bytes_read, budget);
    return bfs.depths();
  };
  const std::vector<std::uint32_t> mapped = search(memory, Path::mapped);
  EXPECT_LE(peak_memory_of([&] { EXPECT_EQ(search(disk, Path::staged), mapped); }),
            budget + kBeyondBudget);
}

}  // namespace
}  // namespace pmgpu::test
