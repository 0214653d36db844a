// Many workers on one table of groups, while it grows.

#include <map>

#include "support/table/scans.hpp"
#include "table/values/numbers.hpp"

namespace pmgpu::test {
namespace {

class GroupsTest : public ScanTest {
 protected:
  /// Key k of `keys` is stored as k * spread.
  void expect_groups(std::int64_t keys, std::int64_t spread, std::size_t rows) {
    struct Totals {
      std::int64_t count = 0;
      tables::Wide sum = 0;
      std::int64_t least = tables::kMost;
      double halves = 0;
    };
    std::map<std::int64_t, Totals> groups;
    PlainTable plain;
    plain.add({"k", ColumnType::int64}, rows,
              [&](auto) { return (static_cast<std::int64_t>(random_() % keys) - 1) * spread; });
    plain.add({"v", ColumnType::int64}, rows, [&](auto row) {
      const auto value = static_cast<std::int64_t>(random_());
      Totals& totals = groups[std::get<std::int64_t>(plain.cells[0][row])];
      totals = {totals.count + 1, totals.sum + value, std::min(totals.least, value),
                totals.halves + (static_cast<double>(value % 9) / 2)};
      return value;
    });
    std::vector<Values> expected;
    expected.reserve(groups.size());
    for (const auto& [key, totals] : groups)
      expected.push_back({key, totals.count, Decimal{totals.sum}, totals.least, totals.halves});
    plain.store(ns_, {.host_memory = 8_MiB});
    EXPECT_TRUE(ask({.select = "count(*), sum(v), min(v), sum(v % 9 / 2)", .group_by = "k"}) ==
                lines_of(expected))
        << keys << " keys, spread by " << spread;
  }
};
ON_ALL_SCANS(GroupsTest);

TEST_P(GroupsTest, FewAndManyKeysDenseAndHashed) {
  for (const std::int64_t keys : {3, 500, 60'000}) {
    for (const std::int64_t spread : {1L, 100'000'000'000'003L})
      expect_groups(keys, spread, 100'000);
  }
}

TEST_P(GroupsTest, ATightBudgetGivesTheSameGroupsOrSaysWhatItNeeds) {
  access_.path = Path::staged;
  (GetParam() == Scan::cpu ? access_.host_memory : access_.gpu_memory) = 16_MiB;
  expect_groups(20'000, 1'000'003, 150'000);
  (GetParam() == Scan::cpu ? access_.host_memory : access_.gpu_memory) = 3_MiB;
  EXPECT_FAILS(over_budget, "groups needs", ask({.group_by = "v"}));
}

TEST_P(GroupsTest, AFewGroupsOfNearlyAllRows) {
  for (const std::uint64_t one_in : {5, 17, 300}) {
    std::array<tables::Wide, 3> sums{};
    PlainTable plain;
    plain.add({"v", ColumnType::int64}, 20'001,
              [&](auto) { return static_cast<std::int64_t>(random_()); });
    plain.add({"k", ColumnType::int64}, 20'001, [&](auto row) {
      const std::uint64_t key = random_() % 3;
      if (random_() % one_in == 0 || row % 1024 > 1021) return integer(-1);
      sums[key] += std::get<std::int64_t>(plain.cells[0][row]);
      return integer(static_cast<std::int64_t>(key));
    });
    plain.store(ns_);
    EXPECT_EQ(ask({.select = "sum(v)", .where = "k >= 0", .group_by = "k"}),
              lines_of({{integer(0), Decimal{sums[0]}},
                        {integer(1), Decimal{sums[1]}},
                        {integer(2), Decimal{sums[2]}}}));
  }
}

TEST_P(GroupsTest, WideKeysTakeSeveralWords) {
  const Values extremes{tables::kLeast, integer(0), tables::kMost, {}};
  PlainTable plain;
  for (const int place : {0, 1, 2}) {
    plain.add({std::string(1, static_cast<char>('a' + place)), ColumnType::int64}, 64 * 300,
              [&](auto row) { return extremes[(row >> (2 * place)) % 4]; });
  }
  plain.store(ns_);
  std::vector<Values> expected(64);
  for (int i = 0; i < 64; ++i)
    expected[i] = {extremes[i / 16], extremes[i / 4 % 4], extremes[i % 4], integer(300)};
  EXPECT_EQ(ask({.group_by = "a, b, c"}), lines_of(expected));
}

}  // namespace
}  // namespace pmgpu::test
