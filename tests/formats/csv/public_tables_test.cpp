// PMGPU_TEST_DATA names a folder of public tables and arrays, with their sums in expected.json.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include <pmgpu/array_files.hpp>
#include <pmgpu/table_files.hpp>

#include "support/table/scans.hpp"
#include "table/values/values.hpp"

namespace pmgpu::test {
namespace {

class PublicTablesTest : public ScanTest {
 protected:
  void SetUp() override {
    const char* const folder = std::getenv("PMGPU_TEST_DATA");
    if (folder == nullptr) GTEST_SKIP() << "PMGPU_TEST_DATA is not set";
    data_ = folder;
    ScanTest::SetUp();
  }

  static void expect_close(const Value& found, double expected) {
    EXPECT_NEAR(to_double(found), expected, 1e-14 * std::abs(expected));
  }

  template <class Stored>
  void expect_column(const Stored& stored, const std::string& name,
                     const nlohmann::json& expected) {
    const Values found =
        result(stored, {fmt::format("sum({0}), min({0}), max({0}), count(*) - count({0})", name)})
            .rows.at(0);
    const std::array keys{"sum", "min", "max", "nulls"};
    for (std::size_t i = 0; i < keys.size(); ++i) expect_close(found[i], expected.at(keys[i]));
  }

  void expect_table(const Table& table, const nlohmann::json& entry) {
    EXPECT_EQ(table.rows(), entry.at("rows"));
    for (const auto& [name, expected] : entry.at("columns").items())
      expect_column(table, name, expected);
    const nlohmann::json& grouping = entry.at("group_by");
    std::size_t groups = 0;
    const QueryText text{
        .select = fmt::format("sum({}), count(*)", grouping.at("value").get<std::string>()),
        .group_by = grouping.at("key")};
    for (const Values& row : result(table, text).rows) {
      if (tables::is_null(row[0])) {
        expect_close(row[2], grouping.at("null_key_rows"));
      } else {
        expect_close(row[1], grouping.at("sums").at(format_value(row[0])));
        ++groups;
      }
    }
    EXPECT_EQ(groups, grouping.at("sums").size());
  }

  void expect_array(const Array& array, const nlohmann::json& expected) {
    EXPECT_EQ(array.shape(), expected.at("shape").get<Shape>());
    expect_column(array, "values", expected);
    std::vector<double> values;
    const auto take = [&](const auto& all) { values.assign(all.begin(), all.end()); };
    if (array.dtype() == Dtype::float64) take(array.to_vector<double>());
    if (array.dtype() == Dtype::float32) take(array.to_vector<float>());
    if (array.dtype() == Dtype::int64) take(array.to_vector<std::int64_t>());
    values.resize(expected.at("first_values").size());
    EXPECT_EQ(values, expected.at("first_values").get<std::vector<double>>());
  }

  template <class File>
  void import(const fs::path& path, const std::string& name) {
    Transaction transaction = ns_.begin();
    File(path).write(transaction, name);
    transaction.commit();
  }

  fs::path data_;
};
ON_ALL_SCANS(PublicTablesTest);

TEST_P(PublicTablesTest, GiveTheExpectedAnswers) {
  const nlohmann::json entries =
      nlohmann::json::parse(read_file(data_ / "expected.json")).at("tables");
  ASSERT_FALSE(entries.empty());
  for (const nlohmann::json& entry : entries) {
    const std::string name = entry.at("file");
    const fs::path path = data_ / name;
    SCOPED_TRACE(name);
    if (path.extension() == ".parquet" || path.extension() == ".arrow") {
      EXPECT_FAILS(unsupported_format, "python3 -m pmgpu import", CsvFile(path));
    } else if (path.extension() == ".csv") {
      import <CsvFile>(path, name);
      expect_table(Table(ns_, name), entry);
    } else {
      import <ArrayFile>(path, name);
      for (const auto& [part, expected] : entry.at("columns").items()) {
        expect_array(ns_.array(ns_.contains(name) ? name : fmt::format("{}/{}", name, part)),
                     expected);
      }
    }
  }
}

}  // namespace
}  // namespace pmgpu::test
