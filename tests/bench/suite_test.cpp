#include "bench/suite.hpp"

#include <sstream>

#include "bench/workspace.hpp"
#include "support/support.hpp"

namespace pmgpu::test {
namespace {

using namespace bench;

TEST(BenchSuite, ReportsSkipsAndFailsOnAWrongResult) {
  const std::vector<Row> rows{
      {"a.right", [](const Settings&) { return Result{.ratio = 2, .verified = true}; }},
      {"a.too_big", [](const Settings&) -> Result { throw Error(Errc::no_space, "full"); }},
      {"b.wrong", [](const Settings&) { return Result{}; }},
      {"c.broken", [](const Settings&) -> Result { throw Error(Errc::cuda, "trap"); }}};
  const TempFolder folder;
  std::ostringstream out;
  std::ostringstream err;
  const auto run = [&](const std::string& prefix) {
    const Settings settings{
        .prefixes = {prefix}, .json = true, .pmem = folder.path(), .disk = folder.path()};
    return run_suite(rows, settings, out, err);
  };
  EXPECT_EQ(run("a."), 0);
  const Json report = Json::parse(out.str());
  EXPECT_EQ(report.at("results").size(), 1U);
  EXPECT_EQ(report.at("results").at(0).at("ratio"), 2);
  EXPECT_EQ(report.at("skipped").at(0).at("reason"), "full");
  EXPECT_EQ(run("b"), 1);
  EXPECT_EQ(run("c"), 1);
  EXPECT_FAILS(invalid_argument, "no row starts with 'z'", run("z"));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(BenchWorkspace, LeavesWhatItDidNotMake) {
  const TempFolder folder;
  EXPECT_FAILS(not_a_namespace, "", Workspace(folder.write("notes", "text")));
  {
    Namespace ns = Namespace::create(folder / "mine.pm");
    put(ns, "pmgpu-bench", {1});
  }
  {
    Workspace space(folder / "mine.pm");
    put(space.ns(), space.object(), {2});
  }
  const Namespace ns = Namespace::open(folder / "mine.pm");
  EXPECT_EQ(ns.list().size(), 1U);
  EXPECT_EQ(get(ns, "pmgpu-bench"), Bytes{1});
}

}  // namespace
}  // namespace pmgpu::test
