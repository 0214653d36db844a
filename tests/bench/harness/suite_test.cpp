#include "bench/harness/suite.hpp"

#include <sstream>
#include <thread>

#include "bench/harness/timing.hpp"
#include "bench/harness/workspace.hpp"
#include "support/support.hpp"

namespace pmgpu::test {
namespace {

using namespace bench;

TEST(BenchSuite, ReportsSkipsAndFailsOnAWrongResult) {
  const std::vector<Case> cases{
      {"a.right", [](const Settings&) { return Result{.ratio = 2, .verified = true}; }, Twin::yes},
      {"a.too_big", [](const Settings&) -> Result { throw Error(Errc::no_space, "full"); },
       Twin::yes},
      {"a.no_twin", nullptr},
      {"b.wrong", [](const Settings&) { return Result{}; }, Twin::yes},
      {"c.broken", [](const Settings&) -> Result { throw Error(Errc::cuda, "trap"); }, Twin::yes}};
  const TempFolder folder;
  std::ostringstream out;
  std::ostringstream err;
  const auto run = [&](const std::string& prefix) {
    const Settings settings{.prefixes = {prefix},
                            .json = true,
                            .pmem = folder.path(),
                            .disk = folder.path(),
                            .on = On::cpu};
    return run_suite(cases, settings, out, err);
  };
  EXPECT_EQ(run("a."), 0);
  const Json report = Json::parse(out.str());
  EXPECT_EQ(report.at("results").size(), 1U);
  EXPECT_EQ(report.at("results").at(0).at("ratio"), 2);
  EXPECT_EQ(report.at("results").at(0).at("name"), "a.right.cpu");
  const auto skip = [](const char* name, const char* reason = "--on cpu rules out the GPU") {
    return Json{{"name", name}, {"reason", reason}};
  };
  EXPECT_EQ(report.at("skipped"), Json::array({skip("a.right"), skip("a.too_big"),
                                               skip("a.too_big.cpu", "full"), skip("a.no_twin")}));
  EXPECT_EQ(run("b"), 1);
  EXPECT_EQ(run("c"), 1);
  EXPECT_FAILS(invalid_argument, "no row starts with 'z'", run("z"));
  EXPECT_FAILS(invalid_argument, "add --on cpu", run("a.right.cpu"));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(BenchTiming, EachBaselineFollowsTheWorkInEveryRound) {
  std::string calls;
  const auto slow = [&] {
    calls += 'b';
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  };
  const std::vector<Medians> medians = time_against_each(
      [&] { calls += 'w'; }, {[&] { calls += 'a'; }, slow},
      {.count = 2, .before_work = [&] { calls += '('; }, .after_work = [&] { calls += ')'; }});
  EXPECT_EQ(calls, "(w)ab(w)ab(w)ab");
  ASSERT_EQ(medians.size(), 2U);
  EXPECT_EQ(medians[0].work, medians[1].work);
  EXPECT_GE(medians[1].baseline, 0.005);
}

TEST(BenchSuite, LetsGoOfSharedDataAfterItsLastCase) {
  std::weak_ptr<int> watched;
  const auto cases = [&] {
    const auto data = std::make_shared<int>();
    watched = data;
    const auto user = [data](const Settings&) { return Result{.verified = data.use_count() > 0}; };
    const auto after = [&](const Settings&) { return Result{.verified = watched.expired()}; };
    return std::vector<Case>{{"a.first", user, Twin::yes},
                             {"a.no_twin", user},
                             {"a.after", after, Twin::yes},
                             {"b.unselected", user, Twin::yes}};
  };
  const TempFolder folder;
  std::ostringstream out;
  const Settings settings{
      .prefixes = {"a"}, .pmem = folder.path(), .disk = folder.path(), .on = On::cpu};
  EXPECT_EQ(run_suite(cases(), settings, out, out), 0) << out.str();
}

TEST(BenchSizes, AreWholeWhereTheyFitAndShrinkWithWhatIsScarce) {
  const Room ample{110_GiB, 60_GiB, 60_GiB, 50_GiB};
  const Sizes whole{8_GiB, 32_GiB, 8_GiB, 8_GiB, 1_GiB, 600'000'000, 26};
  EXPECT_EQ(sizes_for(ample, On::gpu, false), whole);
  EXPECT_EQ(sizes_for({12_GiB, 6_GiB, 8_GiB, 500_GiB}, On::gpu, false),
            (Sizes{2_GiB, 4_GiB, 4_GiB, 8_GiB, 1_GiB, 150'000'000, 24}));

  const Sizes in_a_container = sizes_for({.pmem = 64_MiB}, On::cpu, false);
  EXPECT_EQ(in_a_container.graph_scale, 18U);
  EXPECT_EQ(in_a_container.disk_bytes, 2_GiB);
  EXPECT_EQ(sizes_for({0, 0, 0, 0}, On::gpu, true).graph_scale, 14U);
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
