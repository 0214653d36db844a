#include <bit>

#include "support/store/crash_lab.hpp"
#include "support/store/parity.hpp"
#include "support/table/tables.hpp"
#include "table/storage/layout.hpp"

namespace pmgpu::test {
namespace {

class SegmentMergerTest : public testing::Test {
 protected:
  static PlainTable counting(std::int64_t first, std::size_t rows) {
    return PlainTable().add({"n", ColumnType::int64}, rows,
                            [&](auto row) { return first + static_cast<std::int64_t>(row); });
  }
  [[nodiscard]] std::size_t segments() const { return ns_.group("t").members().size() / 2; }
  [[nodiscard]] std::vector<Values> cells() const {
    const Table table(ns_, "t");
    std::vector<Values> all;
    for (const Column& column : table.columns())
      all.push_back(table.read(column.name, 0, table.rows()));
    return all;
  }

  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
};

TEST_F(SegmentMergerTest, ManyAppendsOfAnyOrderOfSizesLeaveFewSegments) {
  std::int64_t rows = 0;
  for (std::size_t append = 0; append < 600; ++append) {
    const std::size_t count = append < 300 ? 300 - append : 1;
    counting(rows, count).store(ns_, {.append = append > 0});
    rows += static_cast<std::int64_t>(count);
    ASSERT_LE(segments(), std::bit_width(static_cast<std::uint64_t>(rows)) + 1);
  }
  const Values values = cells().at(0);
  ASSERT_EQ(values.size(), rows);
  for (std::int64_t row = 0; row < rows; ++row) ASSERT_EQ(values[row], Value(row));
}

Value value_in(const Column& column, std::int64_t units) {
  using enum ColumnType;
  if (column.type == string) return std::string(units % 7, 'x');
  if (column.type == boolean) return units % 2 == 0;
  if (column.type == uint64) return Decimal{UINT64_MAX - units, 0};
  if (column.type == decimal) return Decimal{-units, column.scale};
  if (column.type == date) return Date{units};
  if (column.type == timestamp) return Timestamp{units, column.scale};
  return column.type == int64 ? Value(units) : Value(static_cast<double>(units) / 8);
}

TEST_F(SegmentMergerTest, AMergeChangesNoTypeAndNoValue) {
  using enum ColumnType;
  std::mt19937_64 random(3);
  // Each column widens along its own chain.
  const std::vector<std::vector<Column>> chains{
      {{"a", int64}, {"a", decimal, 1}, {"a", decimal, 3}, {"a", float64}},
      {{"b", int64}, {"b", float32}, {"b", float64}},
      {{"c", date}, {"c", timestamp, 0}, {"c", timestamp, 3}},
      {{"d", int64}, {"d", uint64}},
      {{"e", string}},
      {{"f", boolean}}};
  const auto draw = [&](std::size_t rows, std::size_t widest) {
    PlainTable plain;
    for (const auto& chain : chains) {
      const Column& column = chain[random() % std::min(chain.size(), widest + 1)];
      const std::uint64_t nulls_in_four = random() % 5;
      plain.add(column, rows, [&](auto) -> Value {
        return random() % 4 < nulls_in_four
                   ? Value()
                   : value_in(column, static_cast<std::int64_t>(random() % 1000));
      });
    }
    return plain;
  };
  int merges = 0;
  for (std::size_t append = 0; append < 60; ++append) {
    const std::size_t rows = 1 + (random() % (append % 20 == 5 ? 40'000 : 50));
    draw(rows, append / 12).store(ns_, {.append = append > 0});
    const auto before = std::pair(Table(ns_, "t").columns(), cells());
    const std::size_t unmerged = segments();
    draw(0, 0).store(ns_, {.append = true});
    merges += segments() < unmerged ? 1 : 0;
    ASSERT_TRUE(before == std::pair(Table(ns_, "t").columns(), cells())) << append;
  }
  EXPECT_GT(merges, 15);
}

TEST_F(SegmentMergerTest, AnOlderHandleAndAReaderKeepTheirSegments) {
  for (const std::int64_t first : {0, 10}) counting(first, 10).store(ns_, {.append = first > 0});
  const std::array tables{Table(ns_, "t"), Table(medium_.open(), "t")};
  for (int i = 0; i < 9; ++i) counting(-1, 1000).store(ns_, {.append = true});
  for (const Table& table : tables) EXPECT_EQ(table.read("n", 19, 1), Values{std::int64_t{19}});
}

TEST_F(SegmentMergerTest, DamageIsLeftWhereItIsAndDoesNotStopAnAppend) {
  for (const std::int64_t first : {0, 10}) counting(first, 10).store(ns_, {.append = first > 0});
  ruin(medium_, record_of(ns_.group("t").array("0.data")));
  const Table table = counting(20, 10).store(ns_, {.append = true});
  EXPECT_EQ(segments(), 3U);
  EXPECT_EQ(table.read("n", 29, 1), Values{std::int64_t{29}});
  EXPECT_FAILS(damaged, "t/0.data", table.read("n", 0, 1));
}

TEST_F(SegmentMergerTest, RowsThatFitAreAppendedThoughNoMergeDoes) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create({.max_size = 2_MiB});
  std::mt19937_64 random(1);
  const auto noise = PlainTable().add({"n", ColumnType::int64}, 25'000,
                                      [&](auto) { return static_cast<std::int64_t>(random()); });
  for (int i = 0; i < 4; ++i) noise.store(ns, {.append = i > 0});
  EXPECT_EQ(Table(ns, "t").rows(), 100'000U);
  EXPECT_TRUE(ns.check().ok());
}

TEST_F(SegmentMergerTest, APowerCutLeavesTheRowsBeforeOrAfter) {
  CrashLab lab;
  Namespace ns = lab.open_writer();
  for (Namespace* each : {&ns_, &ns}) {
    for (const std::int64_t first : {0, 10})
      counting(first, 10).store(*each, {.append = first > 0});
  }
  counting(20, 10).store(ns_, {.append = true});
  ASSERT_EQ(segments(), 2U);
  lab.acknowledged = contents_of(ns);
  lab.in_flight = contents_of(ns_);
  lab.watch();
  lab.acknowledge([&] { counting(20, 10).store(ns, {.append = true}); });
  EXPECT_EQ(lab.loss(), "");
}

}  // namespace
}  // namespace pmgpu::test
