#include <fmt/core.h>

#include <cmath>
#include <map>

#include "support/table/scans.hpp"
#include "table/values/values.hpp"

namespace pmgpu::test {
namespace {

class QueryTest : public ScanTest {
 protected:
  void store_shops() {
    PlainTable()
        .add({"shop", ColumnType::string}, {"b", "a", {}, "b", "it's"})
        .add({"n", ColumnType::int64}, {integer(4), integer(-7), integer(0), {}, integer(2)})
        .add({"price", ColumnType::decimal, 2},
             {Decimal{150, 2}, Decimal{5, 2}, {}, Decimal{1000, 2}, Decimal{6, 2}})
        .add({"Day of week", ColumnType::date}, {Date{0}, Date{1}, Date{1}, {}, Date{365}})
        .add({"at", ColumnType::timestamp, 1},
             {Timestamp{5, 1}, Timestamp{864'000, 1}, {}, {}, Timestamp{0, 1}})
        .add({"ok", ColumnType::boolean}, {true, false, {}, true, true})
        .store(ns_);
  }
  void store_one(ColumnType type, Values cells) {
    PlainTable().add({"a", type}, std::move(cells)).store(ns_);
  }
};
ON_ALL_SCANS(QueryTest);

TEST_P(QueryTest, AggregatesLeaveNullsOut) {
  store_shops();
  EXPECT_EQ(answer("count(*), count(n), sum(n), min(n), max(shop), avg(n), sum(ok)"),
            "5|4|-1|-7|it's|-0.25|3");
  EXPECT_EQ(answer("sum(price * (1 - price) * n), sum(price) / count(price), -sum(n) % 2"),
            "-3.2197|2.9025|1");
  EXPECT_EQ(answer("count(*), count(n), sum(n), min(shop), avg(price)", "n > 100"),
            "0|0|null|null|null");
  EXPECT_EQ(answer("count(4 / n), count(4 % n), sum(n) / 0, count(null), max('x')"),
            "3|3|null|0|x");
}

TEST_P(QueryTest, ConditionsHaveThreeValues) {
  store_shops();
  for (const auto& [where, count] :
       std::vector<std::pair<std::string, int>>{{"not n > 0", 2},
                                                {"n > 0 or ok", 3},
                                                {"not (n > 0 and ok)", 2},
                                                {"n is null or shop is null", 2},
                                                {"n in (4, 2.0, 2.5)", 2},
                                                {"n not in (4, null)", 0},
                                                {"n not between -7 and 0", 2},
                                                {"n = null", 0},
                                                {"shop > 'aa'", 3},
                                                {"shop = 'it''s'", 1},
                                                {"shop != 'zz'", 4},
                                                {"shop in ('a', 'c')", 1},
                                                {"ok", 3},
                                                {"price > 0.055", 3},
                                                {"price = 0.055", 0},
                                                {"price <= 5e-2", 1},
                                                {"0.06 >= price", 2},
                                                {"price < n", 2},
                                                {"N < 99999999999999999999", 4},
                                                {"1 = 1.0", 5}}) {
    EXPECT_EQ(answer("count(*)", where), std::to_string(count)) << where;
  }
}

TEST_P(QueryTest, DatesAndTimestampsCompareAndSubtract) {
  store_shops();
  EXPECT_EQ(answer(R"(max("Day of week" + 1), max(at - "Day of week"), min(at) + 0.25)"),
            "1971-01-02|0.5|1970-01-01 00:00:00.25");
  EXPECT_EQ(answer("count(*)", R"("Day of week" < '1970-01-02 00:00:01')"), "3");
  EXPECT_EQ(answer("count(*)", R"(at = "Day of week")"), "1");
  EXPECT_EQ(answer("count(*)", "at between '1970-01-01 00:00:00.45' and date '1970-01-03' - 1"),
            "2");
}

TEST_P(QueryTest, GroupsComeInKeyOrderWithNullsLast) {
  store_shops();
  EXPECT_EQ(ask({.group_by = "shop"}), (Lines{"a|1", "b|2", "it's|1", "null|1"}));
  EXPECT_EQ(ask({.select = "", .group_by = "ok, Day of week", .limit = 3}),
            (Lines{"false|1970-01-02", "true|1970-01-01", "true|1971-01-01"}));
  EXPECT_EQ(ask({.select = "shop, sum(n) as s", .group_by = "shop", .order_by = "s desc"}),
            (Lines{"b|4", "it's|2", "null|0", "a|-7"}));
  EXPECT_EQ(ask({.group_by = "shop", .order_by = "max(price) nulls first", .limit = 2}),
            (Lines{"null|1", "a|1"}));
  EXPECT_EQ(ask({.where = "false", .group_by = "shop"}), Lines{});
  const QueryResult named = result(
      Table(ns_, "t"),
      {.select = "n % 2 as odd, COUNT(*)", .group_by = "odd", .order_by = "2 desc", .limit = 1});
  EXPECT_EQ(named.columns, (Lines{"odd", "COUNT(*)"}));
  EXPECT_EQ(lines_of(named.rows), Lines{"0|3"});
  EXPECT_EQ(named.groups, 3U);
}

TEST_P(QueryTest, ExactSumsNeverWrap) {
  store_one(ColumnType::int64, Values(40'000, tables::kMost));
  EXPECT_EQ(answer("sum(a), sum(-a)"), "368934881474191032280000|-368934881474191032280000");
  store_one(ColumnType::uint64,
            {Decimal{~std::uint64_t{0}}, integer(3), {}, Decimal{~std::uint64_t{0}}});
  EXPECT_EQ(answer("sum(a), min(a), max(a)"), "36893488147419103233|3|18446744073709551615");
  EXPECT_EQ(answer("sum(a + 1)", "a < 18446744073709551615"), "4");
  EXPECT_FAILS(overflow, "character 7", answer("sum(a - 1)"));

  store_one(ColumnType::int64, {tables::kLeast, integer(-1), integer(3), {}});
  for (const char* select :
       {"sum(a * a)", "sum(-a)", "min(a - 1)", "sum(a + 0.5)", "sum(a) * sum(a) * sum(a)"}) {
    EXPECT_FAILS(overflow, "passes", answer(select)) << select;
  }
  EXPECT_EQ(answer("sum(a * a)", "a > -5 and a * a > 0"), "10");
  EXPECT_EQ(answer("sum(a % -1), max(a * 1e0 * a)"), "0|8.507059173023462e+37");
}

TEST_P(QueryTest, AnOverflowIsNotSettledByTheRangeOfItsType) {
  store_one(ColumnType::int64, {integer(5'000'000'000), integer(1)});
  for (const char* test : {"> 10000000000000000000", "< 10000000000000000000",
                           "in (25000000000000000000)", "<= 9223372036854775807"}) {
    EXPECT_FAILS(overflow, "character 3", answer("count(*)", std::string("a * a ") + test)) << test;
  }
}

TEST_P(QueryTest, ColumnsOfUnlikeScalesCompareExactly) {
  PlainTable()
      .add({"i", ColumnType::int64}, {tables::kMost, tables::kLeast, integer(2), integer(-1)})
      .add({"u", ColumnType::uint64},
           {Decimal{~std::uint64_t{0}}, integer(0), integer(2), Decimal{~std::uint64_t{0}}})
      .add({"m", ColumnType::decimal, 1},
           {Decimal{tables::kMost, 1}, Decimal{0, 1}, Decimal{20, 1}, Decimal{-10, 1}})
      .add({"none", ColumnType::string}, Values(4))
      .store(ns_);
  EXPECT_EQ(answer("sum(i < m), sum(i = m), sum(i > m), sum(m >= i)"), "1|2|1|3");
  EXPECT_EQ(answer("sum(i < u), sum(i = u), sum(u <= m), sum(u <> m)"), "3|1|2|2");
  EXPECT_EQ(answer("sum(none), count(none > 0), count(none = 'x')"), "null|0|0");
}

TEST_P(QueryTest, EachKeyKeepsItsOwnAlias) {
  store_shops();
  const auto names = [&](const std::string& select) {
    return result(Table(ns_, "t"), {.select = select, .group_by = "n, ok"}).columns;
  };
  EXPECT_EQ(names("n as ok, ok as n"), (Lines{"ok", "n"}));
  EXPECT_EQ(names("(ok) as a, ok as b"), (Lines{"n", "a", "b"}));
}

TEST_P(QueryTest, FloatSumsKeepWhatRoundingDrops) {
  PlainTable()
      .add({"a", ColumnType::float64}, 60'000,
           [](auto row) { return std::array{1e18, 1.0, -1e18}[row % 3]; })
      .store(ns_);
  EXPECT_EQ(answer("sum(a)"), "20000.0");
  store_one(ColumnType::float64, {0.0, -0.0, std::nan(""), HUGE_VAL, -1.5, -std::nan("")});
  EXPECT_EQ(ask({.group_by = "a"}), (Lines{"-1.5|1", "0.0|2", "Infinity|1", "NaN|2"}));
  EXPECT_EQ(answer("sum(a), min(a), max(a)"), "NaN|-1.5|NaN");
  EXPECT_EQ(answer("sum(a)", "a * 0 <> 0 and 1 / a = 0"), "Infinity");
}

TEST_P(QueryTest, BlocksAndColumnsAreReadOnlyWhereRowsMaySurvive) {
  PlainTable()
      .add({"sorted", ColumnType::int64}, 163'840, [](auto row) { return row; })
      .add({"mixed", ColumnType::int64}, 163'840, [](auto row) { return row % 8192; })
      .add({"wide", ColumnType::int64}, 163'840,
           [&](auto) { return static_cast<std::int64_t>(random_() >> 32U); })
      .store(ns_);
  const auto bytes = [&](const std::string& where) {
    return result(Table(ns_, "t"), {"sum(wide)", where}).bytes_read;
  };
  EXPECT_EQ(bytes(""), 163'840U * 4);
  EXPECT_EQ(bytes("sorted >= 0"), bytes(""));
  EXPECT_EQ(bytes("sorted < 0 or mixed is null"), 0U);
  EXPECT_EQ(bytes("sorted between 16384 and 32767"), 16'384U * (14 + 32) / 8);
  EXPECT_LE(bytes("mixed = 5"), (163'840U * 13 / 8) + (20 * 4096));
}

TEST_P(QueryTest, AnArrayOfAnyTypeIsATable) {
  const auto ask_array = [&](Dtype dtype, const auto& elements, const QueryText& text) {
    Transaction transaction = ns_.begin();
    if (ns_.contains("x")) transaction.remove("x");
    transaction.create("x", dtype, {1, elements.size()})
        .template write<std::byte>(0, std::as_bytes(std::span(elements)));
    transaction.commit();
    return lines_of(result(ns_.array("x"), text).rows).at(0);
  };
  const QueryText all{"sum(values), min(values), max(values)"};
  EXPECT_EQ(ask_array(Dtype::boolean, Bytes{0, 1, 2}, all), "2|false|true");
  EXPECT_EQ(ask_array(Dtype::int8, Bytes{255, 128, 127}, all), "-2|-128|127");
  EXPECT_EQ(ask_array(Dtype::uint8, Bytes(50'001, 255), all), "12750255|255|255");
  EXPECT_EQ(ask_array(Dtype::uint8, Bytes{}, all), "null|null|null");
  const std::vector<std::uint16_t> halves{0x3C00, 0xC100, 0x0001};
  EXPECT_EQ(ask_array(Dtype::int16, halves, all), "-767|-16128|15360");
  EXPECT_EQ(ask_array(Dtype::uint16, halves, all), "64769|1|49408");
  EXPECT_EQ(ask_array(Dtype::float16, halves, all), "-1.4999999403953552|-2.5|1.0");
  EXPECT_EQ(ask_array(Dtype::bfloat16, halves, all), "-7.9921875|-8.0|0.0078125");
  EXPECT_EQ(ask_array(Dtype::int32, std::vector{-1, 5}, all), "4|-1|5");
  EXPECT_EQ(ask_array(Dtype::uint32, std::vector{-1, 5}, all), "4294967300|5|4294967295");
  EXPECT_EQ(ask_array(Dtype::int64, std::vector{-1L, 5L}, all), "4|-1|5");
  EXPECT_EQ(ask_array(Dtype::uint64, std::vector{-1L, 5L}, all),
            "18446744073709551620|5|18446744073709551615");
  EXPECT_EQ(
      ask_array(Dtype::float32, std::vector{0.5F, -2.0F, 3.0F}, {"sum(values)", "values > 0"}),
      "3.5");
  EXPECT_EQ(ask_array(Dtype::float32, std::vector{0.1F, 0.2F}, {.where = "values <= 0.1"}), "1");
  EXPECT_EQ(
      ask_array(Dtype::float16, std::vector<std::uint16_t>{0x2E66}, {.where = "values = 0.1"}),
      "1");
  EXPECT_EQ(
      ask_array(Dtype::bfloat16, std::vector<std::uint16_t>{0x3DCD}, {.where = "values = 0.1"}),
      "1");
  EXPECT_EQ(ask_array(Dtype::float64, std::vector{0.5, 3.0, 0.5}, {.group_by = "values"}), "0.5|2");
}

TEST_P(QueryTest, AFloat32MeetsConstantsAsAFloat32) {
  PlainTable()
      .add({"s", ColumnType::float32}, {0.1, 0.7, 0.7, 0.9, {}})
      .add({"d", ColumnType::float64}, {0.1, 0.7, double{0.7F}, 0.9, 1.0})
      .store(ns_);
  for (const auto& [where, count] :
       std::map<std::string, std::string>{{"s >= 0.7", "3"},
                                          {"0.7 <= s", "3"},
                                          {"s = 7e-1", "2"},
                                          {"s < 0.7", "1"},
                                          {"s in (0.1, 0.9)", "2"},
                                          {"s between 0.1 and 0.7", "3"},
                                          {"-s = -0.7", "2"},
                                          {"s * 100 >= 70", "3"},
                                          {"s + 0.1 = 0.8", "2"},
                                          {"s / 2 = 0.35", "2"},
                                          {"s - 0.7 = 0", "2"},
                                          {"s < 1e300", "4"},
                                          {"s = d", "1"},
                                          {"s * 1e0 >= 0.7", "1"}}) {
    EXPECT_EQ(answer("count(*)", where), count) << where;
  }
  const QueryResult result =
      Query(Table(ns_, "t"), {"min(s), sum(s), min(d)"}, {.on = On::cpu}).run();
  EXPECT_EQ(tables::format_cell(result.rows[0][0], result.traits[0].is_float32), "0.1");
  EXPECT_FALSE(result.traits[1].is_float32 || result.traits[2].is_float32);
}

TEST_P(QueryTest, LongAndWideQueriesFitTheSlots) {
  store_shops();
  std::string chain = "n";
  std::string select = "count(*)";
  std::string expected = "5";
  for (int i = 1; i < 2000; ++i) chain += "+n";
  for (int round = 0; round < 2; ++round) {
    for (int i = 2; i < 100; ++i) {
      select += fmt::format(", max(n * {} + {})", i, round);
      expected += fmt::format("|{}", (4 * i) + round);
    }
  }
  EXPECT_EQ(answer("sum(" + chain + ")"), "-2000");
  EXPECT_EQ(answer(select), expected);
  std::string nest = "n";
  for (int depth = 1; depth < 64; ++depth) nest = fmt::format("n * {} - ({})", depth % 2, nest);
  EXPECT_EQ(answer("max(" + nest + ")"), "124");
}

TEST(QueryLanguage, AFaultIsShownAtItsPlace) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  const Table table = PlainTable()
                          .add({"price", ColumnType::int64}, {integer(1)})
                          .add({"Day of week", ColumnType::string}, {"x"})
                          .store(ns);
  const auto expect_refused = [&](const QueryText& text, const std::string& words) {
    EXPECT_FAILS(invalid_argument, words, Query(table, text, {.on = On::cpu})) << words;
  };
  expect_refused({.where = "'\u00e9' = 'a' or pirce < 3"},
                 "where, character 14: there is no column 'pirce'; did you mean \"price\"?\n  "
                 "'\u00e9' = 'a' or pirce < 3\n               ^");
  expect_refused({.where = "day = 'x'"}, "did you mean \"Day of week\"");
  expect_refused({.where = "Day of week = 'x'"}, "double quotes");
  expect_refused({.where = "price > '3'"}, "character 7: int64 cannot be compared with string");
  expect_refused({.where = "price + 1"}, "a condition is expected");
  expect_refused({.where = "price > 1 and"}, "character 14: a column or a value");
  expect_refused({.where = "price = 'open"}, "never closed");
  expect_refused({.where = "price > 1 && true"}, "write and, or, not");
  expect_refused({.where = "sum(price) > 1"}, "cannot filter");
  expect_refused({.where = "date '2024-02-30' is null"}, "no date");
  expect_refused({.where = "\x1b[2J"}, "'\\x1b' means nothing");
  expect_refused({"sum(price"}, "')' is expected");
  expect_refused({"1 + price"}, "character 5: this column must be a group key");
  expect_refused({"sum(max(price))"}, "cannot hold another");
  expect_refused({"median(price)"}, "no function 'median'");
  expect_refused({"avg(\"Day of week\")"}, "a string has no sum");
  expect_refused({.group_by = "price", .order_by = "1"}, "ambiguous");
  expect_refused({.where = std::string(65, '(') + "true" + std::string(65, ')')}, "limit of 64");
  expect_refused({.where = std::string(200'000, '(')}, "limit of 131072 bytes");
  EXPECT_EQ(
      Query(table, {.where = std::string(64, '(') + "true" + std::string(64, ')')}, {.on = On::cpu})
          .run()
          .groups,
      1U);
}

}  // namespace
}  // namespace pmgpu::test
