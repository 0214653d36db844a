// A limit gives the start of the whole order, though most groups never reach the host.

#include "support/table/scans.hpp"

namespace pmgpu::test {
namespace {

class LimitTest : public ScanTest {
 protected:
  static constexpr std::size_t kRows = 70'000;

  /// Groups of one or two rows, whose keys are `spread` apart.
  static PlainTable with_keys(std::int64_t spread) {
    PlainTable plain;
    plain.add({"k", ColumnType::int64}, kRows, [&](auto row) {
      return row == 9 ? Value{} : integer(((row * 7919 % 40'000) - 20'000) * spread);
    });
    return plain;
  }
  /// With a null in one row of `one_in`.
  void add(PlainTable& plain, const Column& column, std::uint64_t one_in,
           const std::function<Value()>& draw) {
    plain.add(column, kRows, [&](auto) { return random_() % one_in == 0 ? Value{} : draw(); });
  }
  std::int64_t below(std::uint64_t end) { return static_cast<std::int64_t>(random_() % end); }

  void expect_starts(const std::string& order, const std::string& keys = "k",
                     const std::vector<std::uint64_t>& limits = {1, 300}) {
    QueryText text{.select = "count(*)", .group_by = keys, .order_by = order};
    const Table table(ns_, "t");
    const std::vector<Values> all = Query(table, text, {.on = On::cpu}).run().rows;
    for (const std::uint64_t limit : limits) {
      text.limit = limit;
      const QueryResult start = result(table, text);
      EXPECT_EQ(start.groups, all.size());
      EXPECT_TRUE(lines_of(start.rows) ==
                  lines_of({all.data(), all.data() + std::min(limit, all.size())}))
          << order << ", limit " << limit;
    }
  }
};
ON_ALL_SCANS(LimitTest);

TEST_P(LimitTest, OfAnySizeInDenseAndHashedTables) {
  for (const std::int64_t spread : {1L, 100'000'000'000'003L}) {
    PlainTable plain = with_keys(spread);
    add(plain, {"v", ColumnType::int64}, 9000, [&] { return below(5000); });
    plain.store(ns_);
    for (const char* order :
         {"", "k desc nulls first", "sum(v) desc nulls first", "count(*), k desc"})
      expect_starts(order, "k", {0, 30, 2500, 40'002, ~std::uint64_t{0}});
  }
}

TEST_P(LimitTest, ByEveryAggregateOfEveryType) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::array odd{0.0, -0.0, kInfinity, -kInfinity, std::nan("")};
  PlainTable plain = with_keys(1);
  add(plain, {"wide", ColumnType::int64}, 200,
      [&] { return integer(static_cast<std::int64_t>(random_())); });
  add(plain, {"natural", ColumnType::uint64}, 200, [&] { return Decimal{random_()}; });
  add(plain, {"cents", ColumnType::decimal, 2}, 200, [&] { return Decimal{below(999) - 500, 2}; });
  add(plain, {"real", ColumnType::float64}, 200, [&] {
    return below(200) == 0 ? odd.at(below(5)) : static_cast<double>(below(1U << 20U) - 9999) / 8;
  });
  add(plain, {"text", ColumnType::string}, 200, [&] { return std::to_string(below(900)); });
  plain.store(ns_);
  for (const std::string column : {"wide", "natural", "cents", "real", "text"}) {
    for (const std::string aggregate : {"count", "min", "max", "sum", "avg"}) {
      if (column == "text" && aggregate == "sum") break;
      const std::array ways{"", " desc", " nulls first", " desc nulls first"};
      expect_starts(fmt::format("{}({}){}", aggregate, column, ways.at(below(4))), "k", {300});
    }
  }
  expect_starts("text desc, real, count(*) desc", "k, text, real", {1, 300, kRows});
  expect_starts("min(real) desc nulls first, sum(wide), avg(cents) desc", "k", {kRows});
  expect_starts("natural desc", "cents, natural");
  expect_starts("sum(cents) / count(*) desc");
}

TEST_P(LimitTest, AveragesThatRoundAlikeAreOrderedByTheNextKey) {
  PlainTable plain = with_keys(1);
  for (const auto& [name, span] : {std::pair{"close", 1U << 18U}, std::pair{"tied", 2U}}) {
    add(plain, {name, ColumnType::decimal, 3}, kRows,
        [&, end = span] { return Decimal{(1LL << 59U) + below(end), 3}; });
  }
  plain.store(ns_);
  for (const char* order : {"avg(close), k desc", "avg(close) desc", "avg(tied), k desc"})
    expect_starts(order);
}

TEST_P(LimitTest, AnAlmostEmptyDenseTable) {
  PlainTable()
      .add({"k", ColumnType::int64}, kRows, [](auto row) { return row % 7 * 9000; })
      .store(ns_);
  expect_starts("k desc", "k", {3, 10});
}

TEST_P(LimitTest, AnOverflowFailsOnlyWhatShowsOrSortsByIt) {
  PlainTable plain = with_keys(1);
  plain.add({"v", ColumnType::int64}, kRows, [](auto row) { return row == 0 ? 1L << 62U : 1L; });
  plain.store(ns_);
  QueryText text{.select = "max(v) * max(v) * max(v) as cube", .group_by = "k", .limit = 1};
  text.order_by = "max(v)";
  EXPECT_EQ(ask(text), Lines{"-19999|1"});
  for (const char* order : {"max(v) desc", "max(v), cube"}) {
    text.order_by = order;
    EXPECT_FAILS(overflow, "128 bits", ask(text));
  }
}

TEST(Limit, TheHostNeedsNoRoomForGroupsPastIt) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  const Table table =
      PlainTable()
          .add({"k", ColumnType::int64}, 200'000, [](auto row) { return row << 40U; })
          .store(ns);
  QueryText text{.select = "count(*)", .group_by = "k", .order_by = "k desc", .limit = 1};
  const AccessOptions tight{.path = Path::mapped, .host_memory = 1_MiB};
  EXPECT_EQ(query_by_lanes(table, text, tight).rows.at(0).at(0), integer(199'999L << 40U));
  text.order_by = "count(*) + 1";
  EXPECT_FAILS(over_budget, "holding the query's groups", query_by_lanes(table, text, tight));
}

}  // namespace
}  // namespace pmgpu::test
