#include <bit>
#include <cmath>

#include <pmgpu/column_map.hpp>

#include "support/base/system.hpp"
#include "support/store/crash_lab.hpp"
#include "support/table/tables.hpp"
#include "table/storage/layout.hpp"

namespace pmgpu::test {
namespace {

class TableTest : public testing::Test {
 protected:
  static PlainTable one(ColumnType type, Values cells, unsigned scale = 0) {
    return PlainTable().add({"a", type, scale}, std::move(cells));
  }
  Table append(const PlainTable& more) { return more.store(ns_, {.append = true}); }
  [[nodiscard]] double bits_per_row() const {
    return 8 * static_cast<double>(ns_.group("t").array("0.data").bytes()) /
           static_cast<double>(Table(ns_, "t").rows());
  }

  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
  std::mt19937_64 random_{5};
  const PlainTable first_ = one(ColumnType::int64, {integer(1), {}, integer(-3)});
};

TEST_F(TableTest, IntegersOfEveryWidthAndLengthComeBack) {
  for (unsigned width = 0; width <= 64; ++width) {
    const std::size_t rows = std::array{1, 31, 33, 1023, 1025, 2048, 16'385}[width % 7];
    const std::uint64_t base = random_();
    const std::uint64_t step = width % 3 == 0 ? 1 : 1 + (random_() % 1000);
    const auto plain = PlainTable().add({"a", ColumnType::int64}, rows, [&](auto) -> Value {
      if (width % 2 == 0 && random_() % 5 == 0) return {};
      return static_cast<std::int64_t>(base +
                                       (step * (width == 0 ? 0 : random_() >> (64 - width))));
    });
    EXPECT_TRUE(plain.store(ns_).read("a", 0, rows) == plain.cells[0]) << width;
  }
}

TEST_F(TableTest, FloatsComeBackBitForBit) {
  const std::vector<std::function<double()>> draws{
      [&] { return std::bit_cast<double>(random_()); },
      [&] {
        return static_cast<double>(static_cast<std::int64_t>(random_() % 20'000) - 10'000) / 100;
      },
      [&] { return static_cast<double>(static_cast<float>(random_() % 1000) / 7); },
      [&] { return std::array{0.0, -0.0, 1.5}[random_() % 3]; },
      [&] {
        return std::array{HUGE_VAL, -HUGE_VAL, std::nan("7"), -std::nan(""), 5e-324}[random_() % 5];
      },
      [&] { return std::array{4e15, 0.001}[random_() % 2]; }};
  for (const auto& draw : draws) {
    const auto plain =
        PlainTable().add({"a", ColumnType::float64}, 3000, [&](auto) { return draw(); });
    const Values back = plain.store(ns_).read("a", 0, 3000);
    for (std::size_t row = 0; row < back.size(); ++row) {
      ASSERT_EQ(std::bit_cast<std::uint64_t>(to_double(back[row])),
                std::bit_cast<std::uint64_t>(to_double(plain.cells[0][row])));
    }
  }
}

TEST_F(TableTest, EveryTypeKeepsItsExtremesAndNulls) {
  const Table table =
      PlainTable()
          .add({"b", ColumnType::boolean}, {true, {}, false})
          .add({"i", ColumnType::int64}, {tables::kLeast, {}, tables::kMost})
          .add({"u", ColumnType::uint64}, {integer(0), {}, Decimal{~std::uint64_t{0}}})
          .add({"m", ColumnType::decimal, 3}, {Decimal{-5, 3}, {}, Decimal{12'500, 3}})
          .add({"d", ColumnType::date}, {Date{-1}, {}, Date{19'782}})
          .add({"t", ColumnType::timestamp, 3}, {Timestamp{-1, 3}, {}, Timestamp{86'400'001, 3}})
          .add({"s", ColumnType::string}, {"", {}, "\u00e9\n"})
          .add({"n", ColumnType::string}, {{}, {}, {}})
          .store(ns_);
  EXPECT_EQ(lines_of(table),
            (Lines{"true|-9223372036854775808|0|-0.005|1969-12-31|1969-12-31 23:59:59.999||null",
                   "null|null|null|null|null|null|null|null",
                   "false|9223372036854775807|18446744073709551615|12.500|2024-02-29|1970-01-02 "
                   "00:00:00.001|\u00e9\n|null"}));
  EXPECT_FAILS(invalid_argument, "which has 3", table.read("b", 2, 2));
  EXPECT_FAILS(not_found, "did you mean \"m\"", table.read("M", 0, 1));
}

TEST_F(TableTest, ColumnsTakeTheBitsThatTheirValuesNeed) {
  const auto bits_of = [&](Column column, const std::function<Value(std::int64_t)>& make) {
    PlainTable().add(std::move(column), 32'768, make).store(ns_);
    return bits_per_row();
  };
  EXPECT_EQ(
      bits_of({"a", ColumnType::int64}, [](auto row) { return 1'000'000 + (row % 50 * 100); }), 6);
  EXPECT_EQ(bits_of({"a", ColumnType::int64}, [](auto) { return integer(9); }), 0);
  EXPECT_EQ(bits_of({"a", ColumnType::float64},
                    [](auto row) { return static_cast<double>(row % 1000) / 100; }),
            10);
  EXPECT_NEAR(
      bits_of({"a", ColumnType::string}, [](auto row) { return std::string(row % 4, 'x'); }), 2,
      0.01);
}

TEST_F(TableTest, AnAppendLeavesWhatIsStoredWhereItIs) {
  const Table before =
      PlainTable(first_).add({"s", ColumnType::string}, {"x", "y", "x"}).store(ns_);
  const ArrayRecord stored = record_of(ns_.group("t").array("0.data"));
  const Namespace reader = medium_.open();
  const Table after = append(PlainTable()
                                 .add({"s", ColumnType::string}, {"a"})
                                 .add({"a", ColumnType::int64}, {integer(7)}));
  EXPECT_EQ(lines_of(after), (Lines{"1|x", "null|y", "-3|x", "7|a"}));
  EXPECT_EQ(record_of(ns_.group("t").array("0.data")).id, stored.id);
  EXPECT_EQ(record_of(ns_.group("t").array("0.data")).data_offset, stored.data_offset);
  EXPECT_EQ(before.rows(), 3U);
  EXPECT_EQ(Table(reader, "t").rows(), 3U);
  EXPECT_TRUE(ns_.check().ok());
}

TEST_F(TableTest, AFloat32StaysOneForAsLongAsItHoldsEveryValue) {
  const auto type_after = [&](ColumnType first, const Value& old, ColumnType type,
                              const Value& added) {
    one(first, {old}).store(ns_);
    const Table table = append(one(type, {added}));
    EXPECT_EQ(to_double(table.read("a", 0, 1)[0]), to_double(old));
    EXPECT_EQ(to_double(table.read("a", 1, 1)[0]), to_double(added));
    const ColumnMap map(table, "a", {.on = On::cpu});
    EXPECT_EQ(map.ref().real(0), to_double(old));
    return table.columns()[0].type;
  };
  using enum ColumnType;
  const Value score = double{0.7F};
  EXPECT_EQ(type_after(float32, score, float32, -1.5), float32);
  EXPECT_EQ(ns_.group("t").layout_version(), 2U);
  EXPECT_EQ(type_after(float32, score, int64, integer(1 << 24)), float32);
  EXPECT_EQ(type_after(int64, integer(-3), float32, score), float32);
  EXPECT_EQ(ns_.group("t").layout_version(), 2U);
  EXPECT_EQ(type_after(float32, score, int64, integer((1 << 24) + 1)), float64);
  EXPECT_EQ(type_after(float32, score, float64, 0.7), float64);
  EXPECT_EQ(type_after(float64, 0.7, float32, score), float64);
  EXPECT_EQ(ns_.group("t").layout_version(), 1U);
  one(float32, {score}).store(ns_);
  EXPECT_FAILS(wrong_type, "is float32", append(one(boolean, {true})));
  EXPECT_EQ(lines_of(append(one(decimal, {Decimal{7, 1}}, 1))),
            (Lines{"0.699999988079071", "0.7"}));
}

TEST_F(TableTest, AnAppendWidensTheTypeOrIsRefused) {
  first_.store(ns_);
  EXPECT_EQ(lines_of(append(one(ColumnType::decimal, {Decimal{25, 2}}, 2))),
            (Lines{"1.00", "null", "-3.00", "0.25"}));
  EXPECT_FAILS(wrong_type, "no type holds both", append(one(ColumnType::int64, {tables::kMost})));
  EXPECT_FAILS(wrong_type, "decimal(2)", append(one(ColumnType::string, {"x"})));
  append(one(ColumnType::string, {Value()}));
  EXPECT_EQ(lines_of(append(one(ColumnType::float64, {1e-30}))),
            (Lines{"1.0", "null", "-3.0", "0.25", "null", "1e-30"}));
  EXPECT_FAILS(wrong_type, "no type holds both",
               append(one(ColumnType::int64, {integer((1LL << 53U) + 1)})));

  one(ColumnType::decimal, {Decimal{8'000'000'000'000'001, 2}}, 2).store(ns_);
  EXPECT_FAILS(wrong_type, "no type holds both", append(one(ColumnType::float64, {0.5})));

  one(ColumnType::string, {Value()}).store(ns_);
  append(one(ColumnType::date, {Date{1}}));
  EXPECT_EQ(lines_of(append(one(ColumnType::timestamp, {Timestamp{15, 1}}, 1))),
            (Lines{"null", "1970-01-02 00:00:00.0", "1970-01-01 00:00:01.5"}));
  one(ColumnType::int64, {integer(4)}).store(ns_);
  EXPECT_EQ(lines_of(append(one(ColumnType::uint64, {Decimal{~std::uint64_t{0}}}))),
            (Lines{"4", "18446744073709551615"}));
  EXPECT_FAILS(wrong_type, "uint64", append(first_));
}

TEST_F(TableTest, AnAppendNeedsTheSameColumnsOfACommittedTable) {
  EXPECT_FAILS(not_found, "'t' not found", append(first_));
  put(ns_, "t", {1});
  EXPECT_FAILS(wrong_type, "plain array", append(first_));
  PlainTable(first_).add({"bb", ColumnType::int64}, first_.cells[0]).store(ns_);
  EXPECT_FAILS(invalid_argument, "lack column 'bb'", append(first_));
  EXPECT_FAILS(not_found, "did you mean \"bb\"",
               append(PlainTable(first_).add({"bc", ColumnType::int64}, first_.cells[0])));
}

TEST_F(TableTest, AnAppendFollowsARenameAndEndsWithARemoval) {
  first_.store(ns_);
  for (const bool removes : {false, true}) {
    Transaction transaction = ns_.begin();
    const std::string name = removes ? "u" : "t";
    TableWriter writer(transaction, name, first_.columns, {.append = true});
    EXPECT_FAILS(invalid_argument, "already writes",
                 TableWriter(transaction, name, first_.columns, {.append = true}));
    first_.write(writer);
    writer.finish();
    removes ? transaction.remove("u") : transaction.rename("t", "u");
    transaction.commit();
    EXPECT_EQ(removes ? ns_.list().size() : Table(ns_, "u").rows(), removes ? 0U : 6U);
  }
}

TEST_F(TableTest, NothingIsCommittedBeforeTheWriterHasFinished) {
  for (const bool appends : {false, true}) {
    Transaction transaction = ns_.begin();
    TableWriter writer(transaction, "t", first_.columns, {.append = appends});
    first_.write(writer);
    EXPECT_FAILS(busy, "has not finished", transaction.commit());
    writer.finish();
    EXPECT_FAILS(invalid_argument, "has finished", first_.write(writer));
    transaction.commit();
  }
  Transaction transaction = ns_.begin();
  TableWriter writer(transaction, "t", {{"a", ColumnType::string}}, {.append = true});
  one(ColumnType::string, {"x"}).write(writer);
  EXPECT_FAILS(wrong_type, "no type", writer.finish());
  EXPECT_FAILS(busy, "has not finished", transaction.commit());
  EXPECT_EQ(Table(ns_, "t").rows(), 6U);
}

TEST_F(TableTest, BadColumnsAndValuesAreRefusedByName) {
  Transaction transaction = ns_.begin();
  const Column text{"a", ColumnType::string};
  EXPECT_FAILS(invalid_argument, "0 columns", TableWriter(transaction, "t", {}));
  EXPECT_FAILS(invalid_argument, "two columns named 'a'",
               TableWriter(transaction, "t", {text, text}));
  EXPECT_FAILS(invalid_argument, "decimal(19)",
               TableWriter(transaction, "t", {{"a", ColumnType::decimal, 19}}));
  TableWriter writer(transaction, "t", {text, {"b", ColumnType::boolean}});
  const auto add = [&](Values a, Values b, ColumnType type = ColumnType::boolean) {
    PlainTable().add(text, std::move(a)).add({"b", type}, std::move(b)).write(writer);
  };
  EXPECT_FAILS(invalid_argument, "not UTF-8", add({"\xe9"}, {true}));
  Values long_column(20'000, "x");
  long_column.back() = "\xe9";
  EXPECT_FAILS(invalid_argument, "not UTF-8", add(long_column, Values(20'000, true)));
  EXPECT_FAILS(invalid_argument, "0 or 1", add({"x"}, {integer(2)}));
  EXPECT_FAILS(invalid_argument, "are not 1", add({"x"}, {true, true}));
  EXPECT_FAILS(invalid_argument, "C++ type", add({"x"}, {1.0}, ColumnType::float64));
  EXPECT_FAILS(invalid_argument, "values came for 1", first_.write(writer));
  writer.finish();
  transaction.commit();
  EXPECT_EQ(Table(ns_, "t").rows(), 0U);
  EXPECT_EQ(Table(ns_, "t").columns().at(1).type, ColumnType::boolean);
}

TEST_F(TableTest, APowerCutLeavesAllOfAnAppendOrNone) {
  CrashLab lab;
  Namespace ns = lab.open_writer();
  first_.store(ns);
  first_.store(ns_);
  append(first_);
  lab.acknowledged = contents_of(ns);
  lab.in_flight = contents_of(ns_);
  lab.watch();
  lab.acknowledge([&] { first_.store(ns, {.append = true}); });
  EXPECT_GT(lab.images(), 20);
  EXPECT_EQ(lab.loss(), "");
}

TEST_F(TableTest, WritingStaysWithinItsBudget) {
  const TempFolder folder;
  Namespace ns = Namespace::create(folder / "ns");
  Transaction transaction = ns.begin();
  EXPECT_LT(peak_memory_of([&] {
              generate_lineitem(transaction, "t", {.rows = 1'000'000, .host_memory = 16_MiB});
            }),
            32_MiB + kSanitizerMemory);
  transaction.commit();
  EXPECT_EQ(Table(ns, "t").rows(), 1'000'000U);
}

TEST_F(TableTest, AGroupThatIsNoSoundTableIsRefused) {
  const auto open = [&](std::string_view kind, std::uint32_t version) {
    Transaction transaction = ns_.begin();
    if (ns_.contains("g")) transaction.remove("g");
    NewGroup group = transaction.create_group("g", kind, version, {{"column.0", "a"}});
    for (const char* member : {"0.data", "0.index"}) group.create<std::uint8_t>(member, {56});
    transaction.commit();
    return Table(ns_, "g");
  };
  EXPECT_FAILS(wrong_type, "not a table", open("graph", 1));
  EXPECT_FAILS(unsupported_format, "version 3", open("table", 3));
  EXPECT_FAILS(damaged, "malformed in 0.index", open("table", 1));
}

}  // namespace
}  // namespace pmgpu::test
