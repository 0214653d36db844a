// Columns that stay in a GPU's memory between queries.

#include <numeric>

#include <pmgpu/maintenance.hpp>

#include "support/access/pretend_gpu.hpp"
#include "support/store/parity.hpp"
#include "support/table/scans.hpp"
#include "table/query_engine.hpp"

namespace pmgpu::test {
namespace {

using tables::kBlockRows;

/// Two columns of 4 bytes a row, and the row's number.
PlainTable counting(std::int64_t first, std::size_t rows) {
  PlainTable plain;
  plain.add({"n", ColumnType::int64}, rows, [&](auto row) { return first + row; });
  for (const char* name : {"a", "b"}) {
    plain.add({name, ColumnType::int64}, rows,
              [](auto row) { return row * 2'654'435'761 % (1L << 32U); });
  }
  return plain;
}

class CachedColumnsTest : public MediumTest {
 protected:
  static constexpr std::size_t kRows = 6 * kBlockRows;
  static constexpr std::uint64_t kColumnBytes = 4 * kRows;

  template <class Stored>
  std::unique_ptr<tables::QueryEngine> prepare(const Stored& stored, const QueryText& text) {
    gpu_ = std::make_shared<PretendGpu>(context_);
    return std::make_unique<tables::QueryEngine>(tables::source_of(stored), text, gpu_,
                                                 make_lane_scanner());
  }
  /// What a query takes from the medium. Its answer is that of the CPU.
  std::uint64_t cost_of(const QueryText& text) {
    const Table table(ns_, "t");
    EXPECT_EQ(lines_of(prepare(table, text)->run().rows),
              lines_of(Query(table, text, {.on = On::cpu}).run().rows));
    return gpu_->counters().of(Path::automatic).bytes_read;
  }
  [[nodiscard]] std::uint64_t kept_bytes() const {
    return context_.shared->cache()->idle_bytes_in({ContextCache::Pool::Holds::copies, 0});
  }

  Namespace ns_ = medium_.create();
  Table table_ = counting(0, kRows).store(ns_);
  Context context_;
  std::shared_ptr<PretendGpu> gpu_;
};
ON_ALL_MEDIA(CachedColumnsTest);

TEST_P(CachedColumnsTest, EachIsReadOnceForAllQueries) {
  EXPECT_EQ(cost_of({"sum(a)"}), kColumnBytes);
  EXPECT_EQ(cost_of({"max(a + 1)"}), 0U);
  EXPECT_EQ(cost_of({"sum(b)", "a > 5"}), kColumnBytes);
  EXPECT_EQ(kept_bytes(), 2 * kColumnBytes);
  context_.release();
  EXPECT_EQ(cost_of({"sum(a)"}), kColumnBytes);
}

TEST_P(CachedColumnsTest, QueriesThatArePreparedTogetherShareOneCopy) {
  const auto first = prepare(table_, {"sum(a)"});
  const auto second = prepare(table_, {"sum(a)"});
  const Lines answer = lines_of(first->run().rows);
  EXPECT_EQ(lines_of(second->run().rows), answer);
  EXPECT_EQ(gpu_->counters().of(Path::automatic).bytes_read, 0U);
}

TEST_P(CachedColumnsTest, OnlyWantedBlocksAreCopiedAndTheyServeNarrowerQueries) {
  const auto between = [](std::size_t first_block, std::size_t end_block) {
    return QueryText{"sum(a + n)", fmt::format("n > {} and n < {}", first_block * kBlockRows,
                                               (end_block * kBlockRows) - 1)};
  };
  const std::uint64_t two_blocks = cost_of(between(1, 3));
  EXPECT_LT(two_blocks, kColumnBytes / 2);
  EXPECT_EQ(cost_of(between(2, 3)), 0U);
  EXPECT_EQ(cost_of(between(2, 4)), two_blocks);
  EXPECT_EQ(kept_bytes(), two_blocks);
}

TEST_P(CachedColumnsTest, ABlockBetweenWantedOnesIsNotCopied) {
  const std::string where = fmt::format("n < {} or n >= {}", 2 * kBlockRows, 3 * kBlockRows);
  const std::uint64_t with_hole = cost_of({"sum(a)", where});
  context_.release();
  EXPECT_LE(with_hole + (4 * kBlockRows), cost_of({"sum(a)", "n <> 7"}));
}

TEST_P(CachedColumnsTest, AnAppendReplacesTheCopyAndAnOlderHandleKeepsItsRows) {
  const Lines before = lines_of(prepare(table_, {"sum(a)"})->run().rows);
  counting(kRows, kRows).store(ns_, {.append = true});
  EXPECT_EQ(cost_of({"sum(a)"}), 2 * kColumnBytes);
  EXPECT_EQ(lines_of(prepare(table_, {"sum(a)"})->run().rows), before);
  EXPECT_EQ(kept_bytes(), 2 * kColumnBytes);
}

TEST_P(CachedColumnsTest, WhatDoesNotFitIsReadInPlaceAsWithANamedPathOrHostBudget) {
  for (const AccessOptions& options : {AccessOptions{.cache = kColumnBytes - 1},
                                       {.gpu_memory = 3 * kColumnBytes},
                                       {.host_memory = 1_GiB},
                                       {.path = Path::staged}}) {
    context_ = Context({.access = options});
    for (int call = 0; call < 2; ++call) EXPECT_EQ(cost_of({"sum(a)"}), kColumnBytes);
    EXPECT_EQ(kept_bytes(), 0U);
  }
}

TEST_P(CachedColumnsTest, GroupsFitEveryBudgetThatTheyFitWithout) {
  const QueryText text{.select = "sum(a + b)", .group_by = "n * 1000003", .limit = 1};
  std::uint64_t budget = 4_MiB;
  const auto run_with = [&](std::optional<std::uint64_t> cache) {
    context_ = Context({.access = {.gpu_memory = budget, .cache = cache}});
    return prepare(table_, text)->run().groups;
  };
  while (fails(Errc::over_budget, "groups", [&] { run_with(0); })) budget += 512_KiB;
  EXPECT_EQ(run_with(std::nullopt), kRows);
}

TEST_P(CachedColumnsTest, DamageIsFoundByTheCopyAndLeavesNone) {
  const ArrayRecord data = record_of(ns_.group("t").array("0.data"));
  ruin(medium_, data, data.bytes - 1);
  drop_page_cache(medium_.path());
  for (int query = 0; query < 2; ++query) {
    const auto prepared = prepare(table_, {"sum(b)"});
    for (int run = 0; run < 2; ++run) EXPECT_FAILS(damaged, "t/0.data", prepared->run());
  }
  EXPECT_EQ(kept_bytes(), 0U);
  EXPECT_EQ(cost_of({"sum(a)"}), kColumnBytes);
}

TEST_P(CachedColumnsTest, AQueryHoldsOffChangesToAnArrayAndItsCopyDoesNot) {
  put(ns_, "x", Bytes(10'001, 1));
  const auto sum = [&] { return lines_of(prepare(ns_.array("x"), {"sum(values)"})->run().rows); };
  EXPECT_EQ(sum(), Lines{"10001"});
  {
    const auto query = prepare(ns_.array("x"), {"sum(values)"});
    EXPECT_FAILS(busy, "'x'", ns_.edit("x"));
  }
  write_to(ns_, "x", 10'000, {5});
  EXPECT_EQ(sum(), Lines{"10005"});
}

class LaterQueryTest : public ScanTest {
 protected:
  template <class Stored>
  std::string answer_of(const Stored& stored, const QueryText& text) {
    if (GetParam() != Scan::lanes) return lines_of(Query(stored, text, context_).run().rows).at(0);
    tables::QueryEngine engine(tables::source_of(stored), text,
                               std::make_shared<PretendGpu>(context_), make_lane_scanner());
    return lines_of(engine.run().rows).at(0);
  }

  Context context_{{.on = GetParam() == Scan::gpu ? On::gpu : On::cpu}};
};
ON_ALL_SCANS(LaterQueryTest);

TEST_P(LaterQueryTest, AKeptIndexServesOtherStringsAndNotAWidenedColumn) {
  constexpr std::size_t kRows = 70'000;
  const auto append = [&](const Column& numbers, const Value& number, bool is_first) {
    PlainTable()
        .add(numbers, kRows, [&](auto) { return number; })
        .add({"s", ColumnType::string}, kRows, [](auto row) { return row < 20'000 ? "b" : "d"; })
        .store(ns_, {.append = !is_first});
  };
  append({"v", ColumnType::int64}, std::int64_t{3}, true);
  const Table before(ns_, "t");
  EXPECT_EQ(answer_of(before, {"sum(v)", "s = 'b'"}), "60000");
  EXPECT_EQ(answer_of(before, {"sum(v)", "s > 'c' and s <> 'a'"}), "150000");
  append({"v", ColumnType::decimal, 1}, Decimal{5, 1}, false);
  EXPECT_EQ(answer_of(Table(ns_, "t"), {"sum(v)", "s = 'b'"}), "70000.0");
  EXPECT_EQ(answer_of(before, {"sum(v)", "s = 'b'"}), "60000");
}

TEST_P(LaterQueryTest, AnAppendLeavesNoOlderIndexInTheCache) {
  const auto kept_after_append = [&](std::size_t rows) {
    counting(0, rows).store(ns_, {.append = rows == 1});
    static_cast<void>(answer_of(Table(ns_, "t"), {"count(*)", "n = 1"}));
    return context_.shared->cache()->idle_bytes_in({ContextCache::Pool::Holds::copies, {}});
  };
  const std::uint64_t one_index = kept_after_append(70'000);
  ASSERT_GT(one_index, 0U);
  kept_after_append(1);
  EXPECT_LT(kept_after_append(1), 2 * one_index);
}

TEST_P(LaterQueryTest, AnswersFollowAppendsReplacementsAndCompaction) {
  std::vector<std::int64_t> model;
  for (int step = 0; step < 60; ++step) {
    const std::uint64_t change = step == 0 ? 0 : random_() % 6;
    if (change == 0) model.clear();
    if (change <= 2) {
      PlainTable plain;
      const std::size_t rows = 1 + (random_() % 40'000);
      plain.add({"n", ColumnType::int64}, rows, [&](auto row) { return std::ssize(model) + row; });
      plain.add({"v", ColumnType::int64}, rows,
                [&](auto) { return model.emplace_back(random_() % 1000); });
      plain.store(ns_, {.append = change > 0});
    }
    if (change == 3) {
      static_cast<void>(Namespace(std::move(ns_)));
      compact_namespace(medium_.path());
      ns_ = medium_.open(Mode::write);
    }
    const auto [first, last] = std::minmax({random_() % model.size(), random_() % model.size()});
    EXPECT_EQ(
        answer_of(Table(ns_, "t"), {"sum(v)", fmt::format("n between {} and {}", first, last)}),
        std::to_string(std::accumulate(&model[first], &model[last] + 1, 0L)))
        << "step " << step;
  }
}

}  // namespace
}  // namespace pmgpu::test
