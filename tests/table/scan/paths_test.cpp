// Queries and column maps on every medium, by every path.

#include "support/graph/graphs.hpp"
#include "support/store/parity.hpp"
#include "support/table/columns.hpp"

namespace pmgpu::test {
namespace {

class TablePathTest : public RouteTest {
 protected:
  Table store_counting(std::size_t rows) {
    return PlainTable()
        .add({"n", ColumnType::int64}, rows, [](auto row) { return row; })
        .add({"unused", ColumnType::int64}, rows, [](auto row) { return row * row; })
        .add({"s", ColumnType::string}, rows,
             [](auto row) { return row % 2 == 0 ? "even" : "odd"; })
        .store(ns_, {.host_memory = 8_MiB});
  }

  const QueryText text_{
      .select = "count(*), sum(n)", .where = "n < 20000 or n >= 60000", .group_by = "s"};
  const Lines answer_{"even|30000|1699970000", "odd|30000|1700000000"};
};
ON_ALL_ROUTES(TablePathTest);

TEST_P(TablePathTest, AQueryTakesItsPathAndRunsAgain) {
  Query query(store_counting(100'000), text_, options_);
  EXPECT_EQ(query.placement().on, GetParam().on);
  EXPECT_EQ(query.path().path, GetParam().path);
  const QueryResult first = query.run();
  EXPECT_EQ(lines_of(first.rows), answer_);
  EXPECT_LT(first.bytes_read, 100'000U * 2);
  EXPECT_EQ(lines_of(query.run().rows), answer_);
}

TEST_P(TablePathTest, DamageIsAnErrorOnlyInWhatAQueryNeeds) {
  store_counting(100'000);
  ruin(medium_, record_of(ns_.group("t").array("0.data")), 200'000);
  drop_page_cache(medium_.path());
  const Table table(medium_.open(), "t");
  EXPECT_EQ(lines_of(Query(table, text_, options_).run().rows), answer_);
  EXPECT_FAILS(damaged, "t/0.data", Query(table, {"max(unused)"}, options_).run());
}

TEST_P(TablePathTest, AColumnMapGivesEveryCell) {
  if (GetParam().on == On::gpu) GTEST_SKIP() << "GpuColumnMapTest has the kernel";
  expect_columns_match(ns_, options_, [](ColumnRef column) {
    std::vector<ReadCell> cells(column.rows());
    for (std::uint64_t row = 0; row < cells.size(); ++row) cells[row] = read_cell(column, row);
    return cells;
  });
}

TEST(TableWindows, ATableFarLargerThanTheBudgetIsScannedWithinIt) {
  const TestMedium medium(MediumKind::file);
  Namespace ns = medium.create();
  Transaction transaction = ns.begin();
  generate_lineitem(transaction, "t", {.rows = 1'500'000});
  transaction.commit();
  const Table table(ns, "t");
  const QueryText text{
      .select = "sum(l_orderkey + l_partkey + l_suppkey), max(l_extendedprice), min(l_shipdate)",
      .group_by = "l_shipmode"};
  const Lines expected = lines_of(Query(table, text, {.on = On::cpu}).run().rows);
  ASSERT_EQ(expected.size(), 7U);
  Query query(table, text, {.on = On::cpu, .access = {.host_memory = 1536_KiB}});
  EXPECT_EQ(query.path().path, Path::staged);
  const QueryResult result = query.run();
  EXPECT_GT(result.bytes_read, 10 * 1536_KiB);
  EXPECT_EQ(lines_of(result.rows), expected);
  const RunOptions just_enough{.on = On::cpu,
                               .access = {.host_memory = result.bytes_read + 64_KiB}};
  EXPECT_EQ(lines_of(Query(table, text, just_enough).run().rows), expected);
  EXPECT_EQ(
      lines_of(query_by_lanes(table, text, {.path = Path::staged, .host_memory = 1536_KiB}).rows),
      expected);
}

}  // namespace
}  // namespace pmgpu::test
