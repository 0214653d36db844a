#include <future>

#include <pmgpu/bfs.hpp>
#include <pmgpu/graph_map.hpp>
#include <pmgpu/pagerank.hpp>
#include <pmgpu/query.hpp>

#include "base/threads/workers.hpp"
#include "gpu/processor/processor_choice.hpp"
#include "support/base/system.hpp"
#include "support/graph/graphs.hpp"

namespace pmgpu::test {
namespace {

Workers* workers_of(const RunOptions& options) {
  return &choose_processor(options).processor->workers();
}

TEST(Context, CopiesShareItUnlessTheyNameOtherBudgets) {
  const Context context({.on = On::cpu, .access = {.host_memory = 8_MiB}});
  const Workers* const workers = workers_of(context);
  RunOptions options = context;
  options.access.verify = Verify::no;
  EXPECT_EQ(workers_of(options), workers);
  EXPECT_EQ(choose_processor(options).processor->options().verify, Verify::no);

  options.access.host_memory = 9_MiB;
  const auto apart = choose_processor(options).processor;
  EXPECT_NE(&apart->workers(), workers);
  EXPECT_EQ(apart->host_budget().limit(), 9_MiB);
}

TEST(Context, AWriterBorrowsItsHostBudgetUnlessItNamesOne) {
  const Context context({.on = On::cpu, .access = {.host_memory = 64_MiB}});
  const Budget budget = make_host_budget(0, context);
  for (const std::uint64_t own : {0_MiB, 32_MiB}) {
    GraphWriter writer({.host_memory = own, .context = context});
    const std::vector<VertexId> ends{1, 2, 3};
    writer.add_edges(ends, ends);
    EXPECT_EQ(budget.spare() < 64_MiB, own == 0);
  }
  EXPECT_EQ(budget.spare(), 64_MiB);
}

class ContextTest : public RouteTest {
 protected:
  std::vector<std::uint32_t> depths_by(const RunOptions& options) const {
    Bfs bfs(graph_, options);
    bfs.run(0);
    return bfs.depths();
  }

  Graph graph_ = grid_graph(200, 100).store(ns_);
};
ON_ALL_ROUTES(ContextTest);

TEST_P(ContextTest, EachBorrowerReportsWhatItWouldAlone) {
  options_.access.cache = 0;
  const auto first = [&] {
    const Context context(options_);
    const GraphMap map(graph_, Lists::out, context);
    EXPECT_EQ(map.path().path, GetParam().path);
    Bfs earlier(graph_, context);
    earlier.run(7);
    return Bfs(graph_, context);
  };
  Bfs borrower = first();
  Bfs alone(graph_, options_);
  expect_route(borrower);
  EXPECT_EQ(borrower.run(0).bytes_read, alone.run(0).bytes_read);
  EXPECT_EQ(borrower.depths(), alone.depths());
  EXPECT_EQ(borrower.counters().bytes_read, alone.counters().bytes_read);
  EXPECT_LE(borrower.memory_used(), alone.memory_used());
}

TEST_P(ContextTest, WhatOthersHoldShrinksACacheAndFailsNoCall) {
  own_budget() = PageRank(graph_, options_).memory_used() + 64_KiB;
  PageRank alone(graph_, options_);
  alone.run({.iterations = 2});

  const Context context(options_);
  const auto other = choose_processor(context).processor;
  Address all_of_it = other->allocate(own_budget(), "a result");
  PageRank crowded(graph_, context);
  crowded.run({.iterations = 2});
  EXPECT_EQ(crowded.scores(), alone.scores());
  EXPECT_LE(crowded.memory_used(), alone.memory_used());
  if (GetParam().path == Path::staged) {
    EXPECT_LT(crowded.memory_used(), alone.memory_used());
  }
  all_of_it.reset();
  EXPECT_NE(other->allocate(own_budget(), "a result"), nullptr);
}

TEST_P(ContextTest, ThreadsRunOnItSideBySide) {
  const std::vector<std::uint32_t> depths = depths_by(options_);
  put(ns_, "x", Bytes(1_MiB, 3));
  const Array threes = ns_.array("x");
  const Context context(options_);
  std::array<std::future<void>, 3> threads;
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      EXPECT_EQ(depths_by(context), depths);
      EXPECT_EQ(format_value(Query(threes, {"sum(values)"}, context).run().rows[0][0]), "3145728");
    });
  }
  for (std::future<void>& thread : threads) thread.get();
}

TEST(Context, AForkedChildGetsThreadsOfItsOwn) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer ends a forked child that starts threads";
#endif
  const Context context({.on = On::cpu});
  static_cast<void>(workers_of(context));
  EXPECT_TRUE(in_child([&] {
    bool has_run = false;
    const auto processor = choose_processor(context).processor;
    processor->workers().start_one(nullptr, [&] { has_run = true; })->wait();
    EXPECT_TRUE(has_run);
  }));
}

}  // namespace
}  // namespace pmgpu::test
