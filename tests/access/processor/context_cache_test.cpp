#include "access/processor/context_cache.hpp"

#include <future>

#include <pmgpu/components.hpp>
#include <pmgpu/pagerank.hpp>
#include <pmgpu/query.hpp>
#include <pmgpu/sssp.hpp>

#include "access/processor/cached_memory.hpp"
#include "access/processor/cpu_processor.hpp"
#include "access/windows/windows.hpp"
#include "support/graph/graphs.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

/// What the processors of one GPU share in its driver.
struct FakeDriver {
  Budget memory{"GPU", 10_MiB};
  std::map<const Mapping*, unsigned> users;
  std::size_t most_registered = 100;
  unsigned registrations = 0;
  std::uint64_t bytes_summed = 0;
};

/// Counts what is slow on a real one, and refuses memory as that does.
class CountingGpu final : public CpuProcessor {
 public:
  CountingGpu(const Context& context, FakeDriver& driver)
      : CpuProcessor(context, 0), driver_(driver) {}

  [[nodiscard]] bool is_gpu() const override { return true; }
  [[nodiscard]] const Budget& own_budget() const override { return budget_; }

  Address attach_once(const std::shared_ptr<Mapping>& mapping) override {
    if (driver_.users.size() == driver_.most_registered && !driver_.users.contains(mapping.get()))
      throw Error(Errc::path_unavailable, "no more can be pinned");
    if (driver_.users[mapping.get()]++ == 0) ++driver_.registrations;
    return {mapping->bytes().data(), [mapping, &users = driver_.users](std::byte*) {
              if (--users[mapping.get()] == 0) users.erase(mapping.get());
            }};
  }
  void checksum(const Mapping& mapping, const std::byte* address,
                std::span<std::uint32_t> sums) override {
    driver_.bytes_summed += mapping.bytes().size();
    CpuProcessor::checksum(mapping, address, sums);
  }

 private:
  Address allocate_uncharged(std::uint64_t bytes, std::string_view purpose) override {
    const Budget::Charge taken = driver_.memory.charge(bytes, purpose);
    const Address memory = CpuProcessor::allocate_uncharged(bytes, purpose);
    return {memory.get(), [taken, memory](std::byte*) {}};
  }
  [[nodiscard]] std::uint64_t own_memory_bytes() const override { return driver_.memory.limit(); }

  FakeDriver& driver_;
  Budget budget_{"GPU", options().gpu_memory != 0 ? options().gpu_memory : 10_MiB};
};

TEST(LentMemory, ASmallOneServesTheNextOfItsSizeIfItsUsersWereWaitedFor) {
  FakeDriver driver;
  CountingGpu gpu(Context{}, driver);
  const auto lend = [&](std::uint64_t bytes, bool can_wait) {
    const Address memory = gpu.allocate_for_loan(bytes, "a test", [=] { return can_wait; });
    EXPECT_EQ(gpu.own_budget().used(), bytes);
    return driver.memory.used();
  };
  EXPECT_EQ(lend(100, true), 100U);
  EXPECT_EQ(lend(200, true), 300U);
  EXPECT_EQ(lend(2_MiB, true), 2_MiB + 200);
  EXPECT_EQ(lend(200, false), 200U);
  EXPECT_EQ(driver.memory.used(), 0U);
}

class KeptItemsTest : public testing::TestWithParam<MediumKind> {
 protected:
  KeptItemsTest() {
    for (const char* name : {"x", "y", "z"}) put(ns_, name, bytes_);
  }

  std::shared_ptr<Processor> gpu(const Context& context) {
    return std::make_shared<CountingGpu>(context, driver_);
  }
  static Context context_with(AccessOptions options) {
    options.path = GetParam() == MediumKind::file ? Path::page_cache : Path::mapped;
    return Context({.access = options});
  }

  /// One call's view of part of an array.
  Bytes map(const Context& context, const Array& array, Extent part = {0, 1_MiB}) {
    WindowReader reader(gpu(context), {array}, WindowPlan{.runs = {{part}}});
    Bytes seen(part.bytes);
    bool has_served = false;
    reader.serve([&]() -> std::optional<WindowRequest> {
      if (std::exchange(has_served, true)) return std::nullopt;
      return WindowRequest{[&](const Placed& placed) {
        std::memcpy(seen.data(), placed.at(0, part.offset), part.bytes);
      }};
    });
    return seen;
  }

  /// Whether a call finds its copy of the array. If not it leaves one.
  bool finds(const Context& context, const std::string& name, std::uint64_t bytes = 400_KiB) {
    const auto processor = gpu(context);
    CachedMemory memory(*processor, ns_.array(name), "copy");
    const bool is_found = memory.reuse(bytes);
    if (!is_found) {
      memory.allocate(bytes, "a copy");
      memory.keep();
    }
    EXPECT_EQ(processor->own_budget().used(), bytes);
    return is_found;
  }

  FakeDriver driver_;
  TestMedium medium_{GetParam()};
  Namespace ns_ = medium_.create();
  Bytes bytes_ = random_bytes(1_MiB, 1);
  Context context_ = context_with({});
};
INSTANTIATE_TEST_SUITE_P(Media, KeptItemsTest,
                         testing::Values(MediumKind::memory, MediumKind::file),
                         [](const auto& test) { return std::string(to_string(test.param)); });

TEST_P(KeptItemsTest, AMapIsRegisteredOnceAndVerifiedOnceAMinute) {
  const auto let_pass = clock_of(ns_);
  EXPECT_EQ(map(context_, ns_.array("x")), bytes_);
  let_pass(59);
  EXPECT_EQ(map(context_, ns_.array("x")), bytes_);
  EXPECT_EQ(map(context_, ns_.array("x"), {8_KiB, 4_KiB}), Bytes(&bytes_[8_KiB], &bytes_[12_KiB]));
  EXPECT_EQ(driver_.bytes_summed, 1_MiB);

  let_pass(2);
  EXPECT_EQ(map(context_, ns_.array("x")), bytes_);
  EXPECT_EQ(driver_.bytes_summed, 2_MiB);
  EXPECT_EQ(driver_.registrations, 1U);
  context_.release();
  EXPECT_TRUE(driver_.users.empty());
}

TEST_P(KeptItemsTest, AMapServesNoMoreThanItHasVerified) {
  ruin(medium_, record_of(ns_.array("x")), 512_KiB);
  map(context_, ns_.array("x"), {0, 512_KiB});
  EXPECT_FAILS(damaged, "at byte 524288", map(context_, ns_.array("x")));

  Context unverified = context_;
  unverified.access.verify = Verify::no;
  EXPECT_NE(map(unverified, ns_.array("x")), bytes_);
  EXPECT_FAILS(damaged, "at byte 524288", map(context_, ns_.array("x")));
}

TEST_P(KeptItemsTest, DamageElsewhereAndANewHandleEndTheTrust) {
  map(context_, ns_.array("x"));
  for (const char* name : {"x", "y"}) ruin(medium_, record_of(ns_.array(name)));
  EXPECT_FAILS(damaged, "'x'", map(context_, medium_.open().array("x")));
  EXPECT_FAILS(damaged, "'y'", get(ns_, "y"));
  EXPECT_FAILS(damaged, "'x'", map(context_, ns_.array("x")));
  EXPECT_TRUE(driver_.users.empty());
}

TEST_P(KeptItemsTest, AChangeIsNotHeldOffAndGetsARegistrationOfItsOwn) {
  const Namespace reader = medium_.open();
  for (std::uint8_t round = 0; round < 3; ++round) {
    EXPECT_EQ(map(context_, ns_.array("x")), bytes_);
    EXPECT_EQ(map(context_, reader.array("x")), bytes_);
    EXPECT_EQ(driver_.users.size(), 2U);
    EXPECT_EQ(driver_.registrations, 2U * (round + 1));
    EXPECT_FALSE(finds(context_, "x"));
    bytes_[5000] = round;
    write_to(ns_, "x", 5000, {round});
  }
}

TEST_P(KeptItemsTest, NothingIsKeptOfAnArrayThatIsBeingEdited) {
  Edit edit = ns_.edit("x");
  EXPECT_FALSE(finds(context_, "x"));
  EXPECT_FALSE(finds(context_, "x"));
  edit.close();
  EXPECT_FALSE(finds(context_, "x"));
  EXPECT_TRUE(finds(context_, "x"));
}

TEST_P(KeptItemsTest, WhatIsClosedIsLetGoAtOnceAndWhatIsRemovedAtTheNextCall) {
  map(context_, medium_.open().array("y"));
  EXPECT_TRUE(driver_.users.empty());
  map(context_, ns_.array("x"));
  finds(context_, "x");
  const std::uint64_t place = record_of(ns_.array("x")).data_offset;
  erase(ns_, "x");
  put(ns_, "x", Bytes(1_MiB, 7));
  EXPECT_LE(record_of(ns_.array("x")).data_offset, place + 64_KiB);

  static_cast<void>(gpu(context_));
  EXPECT_TRUE(driver_.users.empty());
  EXPECT_EQ(driver_.memory.used(), 0U);
  EXPECT_EQ(map(context_, ns_.array("x")), Bytes(1_MiB, 7));
}

TEST_P(KeptItemsTest, ATenthOfTheGpuIsKeptAndTheLeastRecentlyUsedGoesFirst) {
  for (const char* name : {"x", "y"}) EXPECT_FALSE(finds(context_, name));
  EXPECT_TRUE(finds(context_, "x"));
  EXPECT_FALSE(finds(context_, "z"));
  EXPECT_EQ(driver_.memory.used(), 800_KiB);
  EXPECT_TRUE(finds(context_, "x"));
  EXPECT_TRUE(finds(context_, "z"));

  // What can never fit drives nothing out.
  EXPECT_FALSE(finds(context_, "y", 2_MiB));
  EXPECT_TRUE(finds(context_, "x"));
  EXPECT_EQ(driver_.memory.used(), 800_KiB);
  context_.release();
  EXPECT_EQ(driver_.memory.used(), 0U);
}

TEST_P(KeptItemsTest, TheCacheIsAsLargeAsItIsNamed) {
  const Context large = context_with({.cache = 3_MiB});
  EXPECT_FALSE(finds(large, "x", 3_MiB));
  EXPECT_TRUE(finds(large, "x", 3_MiB));

  const Context none = context_with({.cache = 0});
  map(none, ns_.array("y"));
  EXPECT_FALSE(finds(none, "y"));
  EXPECT_TRUE(driver_.users.empty());
  EXPECT_EQ(driver_.memory.used(), 3_MiB);
}

TEST_P(KeptItemsTest, WhatIsKeptAndWhatACallTakesFitOneBudget) {
  const Context context = context_with({.gpu_memory = 1_MiB, .host_memory = 2_MiB + 4_KiB});
  for (const char* name : {"x", "y"}) finds(context, name);
  const Address state = gpu(context)->allocate(500_KiB, "state");
  EXPECT_EQ(driver_.memory.used(), 900_KiB);

  for (const char* name : {"x", "y", "z"}) map(context, ns_.array(name));
  const bool takes_host_memory = GetParam() == MediumKind::file;
  EXPECT_EQ(driver_.users.size(), takes_host_memory ? 2U : 3U);
  const PinnedMemory buffer = gpu(context)->allocate_pinned(1_MiB, "a buffer");
  EXPECT_EQ(driver_.users.size(), takes_host_memory ? 2U : 4U);

  // A small call does not sit on a large map that its budget knows nothing of.
  const unsigned registrations = driver_.registrations;
  map(context, ns_.array("z"), {0, 4_KiB});
  EXPECT_EQ(driver_.registrations, registrations + (takes_host_memory ? 1 : 0));
}

TEST_P(KeptItemsTest, ARefusedAllocationEmptiesEveryContextOfWhatIsIdle) {
  const Context other = context_with({});
  finds(other, "x");
  finds(context_, "y");
  const auto borrower = gpu(other);
  CachedMemory in_use(*borrower, ns_.array("z"), "copy");
  in_use.allocate(100_KiB, "a copy");
  in_use.keep();
  EXPECT_EQ(ContextCache::idle_bytes_of_process({ContextCache::Pool::Holds::copies, 0}), 800_KiB);

  const Budget::Charge another_library = driver_.memory.charge(9_MiB, "a model");
  EXPECT_NE(gpu(context_)->allocate(900_KiB, "state"), nullptr);
  EXPECT_EQ(driver_.memory.used(), 9_MiB + 100_KiB);
  EXPECT_FAILS(over_budget, "state needs 1.00 MiB", gpu(context_)->allocate(1_MiB, "state"));
  EXPECT_TRUE(finds(other, "z", 100_KiB));
}

TEST_P(KeptItemsTest, ARefusedRegistrationDropsTheIdleMapsAndNoCopies) {
  driver_.most_registered = 1;
  const Context other = context_with({});
  map(other, ns_.array("x"));
  finds(other, "x");
  EXPECT_EQ(map(context_, ns_.array("y")), bytes_);
  EXPECT_TRUE(finds(other, "x"));
}

TEST_P(KeptItemsTest, ABudgetThatIsNotNamedHoldsWhatOtherContextsKeep) {
  const Context other = context_with({});
  finds(other, "x");
  driver_.memory = Budget("GPU", 1_GiB);
  static_cast<void>(gpu(context_)->allocate(9_MiB, "state"));
  EXPECT_TRUE(finds(other, "x"));
  static_cast<void>(gpu(context_)->allocate(10_MiB, "state"));
  EXPECT_FALSE(finds(other, "x"));
}

TEST_P(KeptItemsTest, TheCountOfItemsIsBounded) {
  const auto processor = gpu(context_);
  for (std::size_t i = 0; i < ContextCache::kMostItems + 10; ++i) {
    CachedMemory memory(*processor, ns_.array("x"), std::to_string(i));
    memory.allocate(1, "a byte");
    memory.keep();
  }
  EXPECT_EQ(driver_.memory.used(), ContextCache::kMostItems);
}

class KeptSetUpTest : public RouteTest {
 protected:
  /// Every algorithm's values.
  static auto answers_of(const Graph& graph, const RunOptions& options, std::size_t source) {
    Bfs bfs(graph, options);
    bfs.run(graph.ids().at(source));
    Sssp sssp(graph, options);
    sssp.run(graph.ids().at(source));
    Components components(graph, options);
    components.run();
    PageRank pagerank(graph, options);
    pagerank.run({.iterations = 2});
    return std::tuple(bfs.depths(), sssp.distances(), components.labels(), pagerank.scores());
  }

  Graph store_random(std::string_view name = "g") {
    PlainGraph graph = random_graph(random_, 1000, 8000);
    graph.directed = random_() % 2 == 0;
    return graph.weigh([&] { return static_cast<double>(random_() % 9); }).store(ns_, name);
  }
};
ON_ALL_ROUTES(KeptSetUpTest);

TEST_P(KeptSetUpTest, LaterCallsAnswerAsFirstOnesDoWhileGraphsAreReplaced) {
  const Context context(options_);
  for (int round = 0; round < 3; ++round) {
    const Graph graph = store_random();
    for (const std::size_t source : {0, 500, 3})
      EXPECT_EQ(answers_of(graph, context, source), answers_of(graph, options_, source));
  }
}

TEST_P(KeptSetUpTest, SetUpIsNotReadAgainUntilTheTrustRunsOut) {
  const auto let_pass = clock_of(ns_);
  const Graph graph = grid_graph(200, 100).store(ns_);
  for (const char* member : {"out.offsets", "out.degrees"}) {
    const Context context(options_);
    const auto answers = answers_of(graph, context, 0);
    const ArrayRecord record = record_of(graph.group().array(member));
    ruin(medium_, record);
    EXPECT_EQ(answers_of(graph, context, 0), answers);
    let_pass(61);
    EXPECT_FAILS(damaged, member, answers_of(graph, context, 0));
    ruin(medium_, record);
  }
}

TEST_P(KeptSetUpTest, CachedListsServeOtherAlgorithms) {
  const Graph graph = grid_graph(200, 100).store(ns_);
  const Context context(options_);
  PageRank(graph, context).run({.iterations = 1});
  Sssp sssp(graph, context);
  const bool reads_in_place =
      GetParam().path == Path::p2p || (GetParam().on == On::cpu && GetParam().path != Path::staged);
  EXPECT_EQ(sssp.run(0).bytes_read > 0, reads_in_place);
}

TEST_P(KeptSetUpTest, ThreadsFillEmptyAndReleaseItSideBySide) {
  const std::array graphs{store_random("a"), store_random("b")};
  const std::array answers{answers_of(graphs[0], options_, 0), answers_of(graphs[1], options_, 0)};
  options_.access.cache = 64_KiB;
  const Context context(options_);
  std::array<std::future<void>, 3> threads;
  for (std::size_t number = 0; number < threads.size(); ++number) {
    threads[number] = std::async(std::launch::async, [&, number] {
      for (std::size_t turn = number; turn < number + 4; ++turn) {
        EXPECT_EQ(answers_of(graphs[turn % 2], context, 0), answers[turn % 2]);
        if (turn == 3) context.release();
      }
    });
  }
  for (std::future<void>& thread : threads) thread.get();
  EXPECT_LE(context.shared->cache()->idle_bytes_in({ContextCache::Pool::Holds::copies, {}}),
            64_KiB);
}

}  // namespace
}  // namespace pmgpu::test
