// Files ten times the host budget.

#include <numeric>

#include <pmgpu/bfs.hpp>
#include <pmgpu/graph_writer.hpp>

#include "base/random.hpp"
#include "support/access/host_paging.hpp"
#include "support/access/row_rig.hpp"
#include "support/base/system.hpp"
#include "support/store/media.hpp"

namespace pmgpu::test {
namespace {

/// What docs/api.md allows beyond the budgets.
constexpr std::uint64_t kBeyondBudget = 8_MiB + kSanitizerMemory;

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

class LargeInputTest : public testing::TestWithParam<On> {
  void SetUp() override {
    if (GetParam() == On::gpu) require_gpu();
  }
};
INSTANTIATE_TEST_SUITE_P(On, LargeInputTest, testing::Values(On::cpu, On::gpu),
                         [](const auto& test) { return test.param == On::gpu ? "Gpu" : "Cpu"; });

TEST_P(LargeInputTest, BfsEqualsTheMappedOneWithinTheBudget) {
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

/// Rows of 64 words, word i of all being random_at(1, i).
class LargeTable {
 public:
  static constexpr std::uint64_t kBudget = 6_MiB;
  static constexpr std::uint64_t kRows = 10 * kBudget / 512;

  LargeTable() {
    Transaction tx = ns.begin();
    const NewArray array = tx.create<std::uint8_t>("x", {kRows, 512});
    for (std::uint64_t first = 0; first < kRows; first += 1024) {
      std::vector<std::int64_t> rows(1024);
      std::iota(rows.begin(), rows.end(), first);
      array.write<std::uint8_t>(first * 512, contents(rows));
    }
    tx.commit();
    drop_page_cache(medium.path());
  }

  /// A scatter gives its rows another seed.
  [[nodiscard]] Bytes contents(const std::vector<std::int64_t>& rows) const {
    Bytes bytes(rows.size() * 512);
    for (std::uint64_t i = 0; i < rows.size() * 64; ++i) {
      const std::uint64_t word = random_at(seeds[rows[i / 64]], (rows[i / 64] * 64) + (i % 64));
      std::memcpy(&bytes[8 * i], &word, 8);
    }
    return bytes;
  }

  Bytes seeds = Bytes(kRows, 1);
  TestMedium medium{MediumKind::file};
  Namespace ns = medium.create();
};

TEST_P(LargeInputTest, GathersAndScattersEqualTheReferenceWithinTheBudget) {
  constexpr std::uint64_t kGpuMemory = 1_MiB;
  LargeTable table;
  const auto rig = RowRig::open(GetParam() == On::gpu,
                                {.gpu_memory = kGpuMemory, .host_memory = LargeTable::kBudget},
                                table.ns.array("x"), {.cache_bytes = 256_KiB});
  const auto work = [&] {
    for (std::uint8_t round = 2; round < 14; ++round) {
      std::vector<std::int64_t> rows(1000);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const std::uint64_t skew = round % 2 == 0 ? 0 : random_at(0, i) % 17;
        rows[i] = static_cast<std::int64_t>(random_at(round, i) % LargeTable::kRows >> skew);
      }
      EXPECT_TRUE(rig->gather(rows) == table.contents(rows));
      rows.resize(300);
      for (const std::int64_t row : rows) table.seeds[row] = round;
      rig->scatter(rows, table.contents(rows));
      EXPECT_TRUE(rig->gather(rows) == table.contents(rows));
    }
  };
  EXPECT_LE(peak_memory_of(work), LargeTable::kBudget + kGpuMemory + kBeyondBudget);
  EXPECT_GT(rig->counters().from_cache, 500U);
  EXPECT_TRUE(table.ns.check().ok());
}

TEST(LargeFileTest, PagedLookUpsEqualTheReferenceWithinTheBudget) {
  using Word = std::array<std::uint64_t, 1>;
  constexpr std::uint64_t kWords = LargeTable::kRows * 64;
  const LargeTable table;
  const auto work = [&] {
    PagedArray paged(pretend_gpu({.host_memory = LargeTable::kBudget}), ElementType::of<Word>(),
                     table.ns.array("x"), 0);
    run_paged<Word>(paged, 32, [&](auto x, unsigned thread) {
      for (std::uint64_t step = 0; step < 300; ++step) {
        const std::uint64_t i = random_at(thread, step) % kWords;
        ASSERT_EQ(x.at(x.at(i)[0] % kWords)[0], random_at(1, random_at(1, i) % kWords));
      }
    });
  };
  EXPECT_LE(peak_memory_of(work), LargeTable::kBudget + kBeyondBudget);
}

}  // namespace
}  // namespace pmgpu::test
