// Seeded random tables and queries, with SQLite for the reference.

#include <fmt/format.h>
#include <sqlite3.h>

#include <cmath>

#include "support/table/scans.hpp"
#include "table/values/values.hpp"

namespace pmgpu::test {
namespace {

class Sqlite {
 public:
  Sqlite() { EXPECT_EQ(sqlite3_open(":memory:", &database_), SQLITE_OK); }
  Sqlite(const Sqlite&) = delete;
  Sqlite& operator=(const Sqlite&) = delete;
  ~Sqlite() { sqlite3_close(database_); }

  /// Numbers come as doubles.
  std::vector<Values> run(const std::string& sql) {
    sqlite3_stmt* statement = nullptr;
    EXPECT_EQ(sqlite3_prepare_v2(database_, sql.c_str(), -1, &statement, nullptr), SQLITE_OK)
        << sqlite3_errmsg(database_);
    std::vector<Values> rows;
    while (sqlite3_step(statement) == SQLITE_ROW) {
      Values& row = rows.emplace_back(sqlite3_column_count(statement));
      for (int i = 0; i < std::ssize(row); ++i) {
        const int type = sqlite3_column_type(statement, i);
        if (type == SQLITE_TEXT)
          row[i] = reinterpret_cast<const char*>(sqlite3_column_text(statement, i));
        if (type == SQLITE_INTEGER || type == SQLITE_FLOAT)
          row[i] = sqlite3_column_double(statement, i);
      }
    }
    EXPECT_EQ(sqlite3_finalize(statement), SQLITE_OK) << sqlite3_errmsg(database_);
    return rows;
  }

  void insert(const PlainTable& plain) {
    std::vector<std::string> rows(plain.cells[0].size());
    for (const Values& column : plain.cells) {
      for (std::size_t row = 0; row < rows.size(); ++row) {
        const Value& cell = column[row];
        const std::string text = tables::is_null(cell) ? "null" : format_value(cell);
        rows[row] += (rows[row].empty() ? "" : ",") +
                     (tables::type_of(cell).is_number() ? text : "'" + text + "'");
      }
    }
    if (!rows.empty()) run(fmt::format("insert into t values ({})", fmt::join(rows, "),(")));
  }

 private:
  sqlite3* database_ = nullptr;
};

// NOLINTBEGIN(misc-no-recursion): `depth` falls
/// Fractions are in quarters, so that SQLite's doubles are exact too.
class RandomSql {
 public:
  explicit RandomSql(std::uint64_t seed) : random_(seed) {}

  PlainTable table(std::size_t rows) {
    PlainTable plain;
    const auto add = [&](Column column, const std::function<Value(std::int64_t)>& make) {
      const std::int64_t percent_null = std::array{0, 0, 0, 10, 90, 100}[below(6)];
      const std::int64_t span = std::array{1, 3, 40, 300}[below(4)];
      const std::int64_t least = below(21) - 15;
      const bool ascends = below(3) == 0;
      plain.add(std::move(column), rows, [&](std::int64_t row) {
        const std::int64_t drawn =
            least + (ascends ? row * span / static_cast<std::int64_t>(rows) : below(span));
        return below(100) < percent_null ? Value() : make(drawn);
      });
    };
    add({"i", ColumnType::int64}, integer);
    add({"j", ColumnType::int64}, [](auto n) { return n * 3; });
    if (below(4) == 0) {
      add({"m", ColumnType::int64}, integer);
    } else {
      add({"m", ColumnType::decimal, 2}, [](auto n) { return Decimal{n * 25, 2}; });
    }
    add({"f", ColumnType::float64}, [](auto n) { return static_cast<double>(n) / 4; });
    for (const char* name : {"s", "z"})
      add({name, ColumnType::string}, [](auto n) { return fmt::format("k{}", n); });
    add({"d", ColumnType::date}, [](auto n) { return Date{n}; });
    add({"b", ColumnType::boolean}, [](auto n) { return n % 2 == 0; });
    return plain;
  }

  std::string number(int depth) {
    if (depth == 0 || below(3) == 0) return below(4) == 0 ? literal() : pick({"i", "j", "m", "f"});
    if (below(8) == 0)
      return fmt::format("({} % {})", pick({"i", "j"}), pick({"i", "3", "-2", "0"}));
    return fmt::format("({} {} {})", number(depth - 1), pick({"+", "-", "*", "* 1.0 /"}),
                       number(depth - 1));
  }

  std::string condition(int depth) {
    if (depth > 0 && below(4) != 0) {
      return fmt::format("{}({} {} {})", pick({"", "", "not "}), condition(depth - 1),
                         pick({"and", "or"}), condition(depth - 1));
    }
    const auto kind = below(4);
    if (kind == 3 && below(2) == 0) return pick({"b", "not b", "b = true", "(i > 0) = b"});
    const auto column = [&] {
      if (kind == 0) return pick({"s", "z"});
      return kind == 1 ? "d" : number(1);
    };
    const auto other = [&]() -> std::string {
      if (below(5) == 0) return below(4) == 0 ? "null" : column();
      if (kind == 0) return fmt::format("'k{}'", below(40) - 10);
      return kind == 1 ? "'" + format_value(Date{below(60) - 20}) + "'" : literal();
    };
    switch (below(6)) {
      case 0:
        return fmt::format("{} {}between {} and {}", column(), pick({"", "not "}), other(),
                           other());
      case 1:
        return fmt::format("{} {}in ({}, {}, {})", column(), pick({"", "not "}), other(), other(),
                           other());
      case 2:
        return fmt::format("{} is {}null", column(), pick({"", "not "}));
      default:
        return fmt::format("{} {} {}", column(), pick({"=", "<>", "<", "<=", ">", ">="}), other());
    }
  }

  std::string aggregate() {
    if (below(4) == 0)
      return fmt::format("{}({})", pick({"min", "max", "count"}), pick({"s", "z", "d", "b"}));
    if (below(8) == 0) return fmt::format("sum({})", condition(1));
    return fmt::format("{}({})", pick({"sum", "avg", "min", "max", "count"}), number(2));
  }

  std::int64_t below(std::int64_t count) { return static_cast<std::int64_t>(random_() % count); }
  std::string pick(std::initializer_list<const char*> words) {
    return words.begin()[random_() % words.size()];
  }

 private:
  std::string literal() {
    return format_value(below(2) == 0 ? integer(below(30) - 10)
                                      : Decimal{(below(80) - 20) * 25, 2});
  }

  std::mt19937_64 random_;
};
// NOLINTEND(misc-no-recursion)

bool agrees(const Value& ours, const Value& reference) {
  if (tables::is_null(ours) || tables::is_null(reference)) return ours == reference;
  if (!tables::type_of(ours).is_number()) return Value(format_value(ours)) == reference;
  return std::abs(to_double(ours) - to_double(reference)) <=
         1e-9 * (1 + std::abs(to_double(reference)));
}

class SqliteTest : public ScanTest {
 protected:
  void expect_agreement(RandomSql& random, Sqlite& sqlite) {
    QueryText text{
        .select = fmt::format("count(*), {}, {}", random.aggregate(), random.aggregate()),
        .where = random.below(5) == 0 ? "true" : random.condition(2)};
    std::vector<std::string> keys(random.below(4));
    for (std::string& key : keys) {
      key =
          random.pick({"i", "j", "m", "f", "s", "z", "d", "b", "i % 3", "j * 1000000007", "f > m"});
    }
    std::string sql = fmt::format("{} from t where {}", text.select, text.where);
    if (!keys.empty()) {
      text.group_by = fmt::format("{}", fmt::join(keys, ", "));
      text.order_by =
          random.pick({"", "count(*) desc", "min(s) desc nulls first, sum(i) nulls last"});
      text.limit = random.below(2) == 0 ? 1'000'000 : random.below(20);
      sql = fmt::format("{0}, {1} group by {0} order by {2}{3}{4} nulls last limit {5}",
                        text.group_by, sql, text.order_by, text.order_by.empty() ? "" : ", ",
                        fmt::join(keys, " nulls last, "), text.limit.value_or(0));
    }
    SCOPED_TRACE(sql);
    const std::vector<Values> expected = sqlite.run("select " + sql);
    const std::vector<Values> found = result(Table(ns_, "t"), text).rows;
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t row = 0; row < found.size(); ++row) {
      ASSERT_TRUE(std::equal(found[row].begin(), found[row].end(), expected[row].begin(),
                             expected[row].end(), agrees))
          << lines_of(found)[row] << " against " << lines_of(expected)[row];
    }
  }
};
ON_ALL_SCANS(SqliteTest);

TEST_P(SqliteTest, RandomQueriesAgree) {
  for (std::uint64_t seed = 0; seed < 40 && !HasFailure(); ++seed) {
    RandomSql random(
        seed + (40 * static_cast<std::uint64_t>(testing::UnitTest::GetInstance()->random_seed() *
                                                GTEST_FLAG_GET(shuffle))));
    Sqlite sqlite;
    sqlite.run("create table t (i, j, m, f, s, z, d, b)");
    for (std::uint64_t segment = 0; segment <= seed % 4; ++segment) {
      const PlainTable plain =
          random.table(seed % 20 == 0 ? 35'000 : std::array{0, 1, 70, 1100}[random.below(4)]);
      plain.store(ns_, {.append = segment > 0});
      sqlite.insert(plain);
    }
    for (int query = 0; query < 40; ++query) expect_agreement(random, sqlite);
  }
}

}  // namespace
}  // namespace pmgpu::test
