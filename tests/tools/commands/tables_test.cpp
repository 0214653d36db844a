#include "support/formats/array_files.hpp"
#include "support/tools/cli.hpp"

namespace pmgpu::test {
namespace {

class TableCli : public Cli {
 protected:
  TableCli() { EXPECT_EQ(run({"import", ns_, "t", sales_}), 0) << err_; }

  std::string sales_ =
      folder_.write("sales.csv", "zip,price\n01067,1.50\n01067,2\n\"a\x1b[0m\",\n");
};

TEST_F(TableCli, AQueryGivesRowsAsJsonAndAsText) {
  const Words query{"query",      ns_,   "t",    "--select", "count(*), sum(price) as total",
                    "--group-by", "zip", "--on", "cpu"};
  const Json report = json(query);
  EXPECT_EQ(report.at("columns"), Json::parse(R"json(["zip", "count(*)", "total"])json"));
  EXPECT_NE(out_.find(R"("rows":[["01067",2,3.50],["a\u001b[0m",1,null]])"), out_.npos) << out_;
  EXPECT_EQ(report.at("on"), "cpu");
  EXPECT_EQ(report.at("path"), "page-cache");
  EXPECT_GT(report.at("bytes_read"), 0);
  EXPECT_GT(report.at("seconds"), 0);
  run(query);
  EXPECT_TRUE(out_.starts_with(
      "zip       count(*)  total\n01067            2   3.50\na\\x1b[0m         1   NULL\n"))
      << out_;
  EXPECT_EQ(
      json({"query", ns_, "t", "--select", "-max(price * 1e308) * 9, sum(9223372036854775807)"})
          .at("rows")[0][0],
      "-Infinity");
  EXPECT_NE(out_.find(",27670116110564327421]"), out_.npos) << out_;
  expect_error({"query", ns_, "t", "--where", "prize > 1"}, 1, "did you mean \"price\"");
  expect_error({"query", ns_, "g"}, 1, "not a table");
  expect_error({"bfs", ns_, "t", "--source", "1"}, 1, "not a graph");
}

TEST_F(TableCli, AppendAddsAllRowsOrNone) {
  const Json report =
      json({"import", ns_, "t", folder_.write("more.csv", "price;zip\n0,125;10115\n"), "--append"});
  EXPECT_EQ(report.at("rows"), 4);
  EXPECT_EQ(report.at("added"), 1);
  EXPECT_EQ(json({"ls", ns_}).at("objects")[1].at("types"),
            Json::parse(R"json(["string", "decimal(3)"])json"));
  EXPECT_EQ(json({"import", ns_, "t", folder_.write("bare.csv", "7,8\n"), "--append"}).at("rows"),
            5);
  EXPECT_EQ(json({"import", ns_, "new", sales_, "--append"}).at("rows"), 3);
  EXPECT_EQ(
      json({"import", ns_, "new", folder_.write("null.csv", "zip,price\n1,NULL\n"), "--append"})
          .at("rows"),
      4);
  EXPECT_EQ(run({"import", ns_, "t", folder_.write("bad.csv", "zip,price\n1,free\n"), "--append"}),
            1);
  expect_error({"import", ns_, "t", folder_.write("other.csv", "zip\n1\n"), "--append"}, 1,
               "lack column 'price'");
  expect_error({"import", ns_, "g", sales_, "--append"}, 1, "not a table");
  expect_error({"import", ns_, "g", edges_, "--append"}, 1, "--append is for tables");
  expect_error({"import", ns_, "t", sales_, "--append", "--replace"}, 2, "excludes");
  run({"export", ns_, "t", folder_ / "out.csv"});
  EXPECT_EQ(
      read_file(folder_ / "out.csv"),
      "zip,price\n\"01067\",1.500\n\"01067\",2.000\na\x1b[0m,\n\"10115\",0.125\n\"7\",8.000\n");
}

TEST_F(TableCli, FlagsReachTheReader) {
  const std::string odd = folder_.write("odd.txt", "x|y|z\na|b|c|d\n1.000|01/02/03|-|?\n");
  const Json report = json(
      {"import",      ns_,   "odd",       odd,      "--as",         "table",    "--skip-rows", "1",
       "--separator", "bar", "--decimal", "comma",  "--date-order", "mdy",      "--null",      "-",
       "--null",      "?",   "--type",    "c=date", "--type",       "d=float64"});
  EXPECT_EQ(report.at("types"), Json::parse(R"(["int64", "date", "date", "float64"])"));
  expect_error({"import", ns_, "u", odd, "--type", "c=money"}, 2, "COLUMN=");
  expect_error({"export", ns_, "t", folder_ / "t.npy"}, 1, "written as csv");
}

TEST_F(TableCli, TheArraysOfOneFileAreReplacedTogether) {
  const std::string two =
      folder_.write("two", npy_file("[('a', '|u1'), ('b', '|u1')]", "(2,)", "\1\2\3\4"));
  EXPECT_EQ(json({"import", ns_, "x", two}).at("arrays"), Json::parse(R"(["x/a", "x/b"])"));
  EXPECT_EQ(json({"query", ns_, "x/b", "--select", "sum(values)"}).at("rows")[0][0], 6);
  EXPECT_EQ(json({"export", ns_, "x", folder_ / "x.npy"}).at("bytes"), 4);
  EXPECT_EQ(read_file(folder_ / "x.npy"), read_file(two));
  const std::string one = folder_.write("one", npy_file("[('b', '|u1')]", "(1,)", "\7"));
  expect_error({"import", ns_, "x", one}, 1, "--replace");
  json({"import", ns_, "x/own", folder_.write("plain", npy_file("'|u1'", "()", "\1"))});
  json({"import", ns_, "x", one, "--replace"});
  const Namespace ns = medium_.open();
  EXPECT_FALSE(ns.contains("x/a"));
  EXPECT_TRUE(ns.contains("x/own"));
  EXPECT_EQ(get(ns, "x/b"), Bytes{7});
}

TEST_F(TableCli, LineitemHasTheRangesOfTpch) {
  EXPECT_EQ(json({"generate", ns_, "l", "lineitem", "--rows", "50000"}).at("columns").size(), 15U);
  EXPECT_EQ(
      json({"query", ns_, "l", "--select",
            "min(l_quantity), max(l_quantity), max(l_discount), max(l_receiptdate - l_shipdate)"})
          .at("rows")[0],
      Json::parse("[1, 50, 0.1, 30]"));
  EXPECT_EQ(json({"query", ns_, "l", "--group-by", "l_returnflag,l_linestatus"}).at("groups"), 4);
  expect_error({"generate", ns_, "m", "lineitem"}, 2, "--rows is required");
  expect_error({"generate", ns_, "m", "lineitem", "--rows", "1", "--scale", "3"}, 2,
               "not for lineitem");
  expect_error({"generate", ns_, "m", "kron"}, 2, "--scale is required");
  expect_error({"generate", ns_, "m", "lineitem", "--rows", "1", "--on", "gpu"}, 2, "CPU alone");
  expect_error({"generate", ns_, "m", "grid", "--scale", "4", "--edge-factor", "3"}, 2,
               "not for a grid");
  const std::string missing = ns_ + ".new";
  expect_error({"generate", missing, "m", "kron", "--scale", "4", "--gpu", "1023"}, 1, "GPU");
  EXPECT_FALSE(fs::exists(missing));
}

}  // namespace
}  // namespace pmgpu::test
