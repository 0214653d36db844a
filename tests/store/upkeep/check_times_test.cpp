#include "store/upkeep/check_times.hpp"

#include <fcntl.h>

#include <pmgpu/maintenance.hpp>

#include "base/age.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

using namespace std::chrono_literals;

class CheckInParts : public testing::Test {
 protected:
  CheckInParts() {
    for (const char* const name : {"a", "b", "c"}) put(ns_, name, random_bytes(kBytes, *name));
  }
  [[nodiscard]] CheckReport check(std::chrono::seconds age = 24h) const {
    return medium_.open().check({.older_than = age});
  }
  /// Stops a check once it has done so many arrays.
  void check_some(std::uint64_t arrays, std::chrono::seconds age = 24h) const {
    const auto stop = [&](std::string_view, std::uint64_t done, std::uint64_t) {
      if (done >= arrays * kBytes) throw std::logic_error("stopped");
    };
    EXPECT_THROW(static_cast<void>(medium_.open().check({.progress = stop, .older_than = age})),
                 std::logic_error);
  }
  void let_pass(std::chrono::seconds time) const {
    const fs::path file = CheckTimes::file_of(*store_of(ns_));
    std::string bytes = read_file(file);
    const std::span words(reinterpret_cast<std::int64_t*>(bytes.data()), bytes.size() / 8);
    for (std::size_t i = 1; i < words.size(); i += 2) words[i] -= time.count();
    File::open(file, O_WRONLY).write(0, std::as_bytes(words));
  }

  static constexpr std::uint64_t kBytes = 10'000;
  TestMedium medium_{MediumKind::file};
  Namespace ns_ = medium_.create();
};

TEST_F(CheckInParts, OnlyWhatIsNewOrOldIsRead) {
  EXPECT_EQ(check().bytes_checked, 3 * kBytes);
  EXPECT_EQ(check().bytes_skipped, 3 * kBytes);
  put(ns_, "b", Bytes(5000));
  EXPECT_EQ(check().bytes_checked, 5000U);
  EXPECT_EQ(check(0s).bytes_skipped, 0U);
  EXPECT_EQ(ns_.check().bytes_skipped, 0U);
  let_pass(25h);
  EXPECT_EQ(check(26h).bytes_checked, 0U);
  EXPECT_EQ(check().bytes_skipped, 0U);
  let_pass(-1h);
  EXPECT_EQ(check().bytes_skipped, 0U) << "the clock was set back";
}

TEST_F(CheckInParts, ACheckThatIsStoppedGoesOnWithWhatHasWaitedLongest) {
  check_some(1);
  let_pass(48h);
  check_some(2);
  EXPECT_EQ(check(49h).bytes_checked, 0U);
  EXPECT_EQ(check().bytes_checked, kBytes);
}

TEST_F(CheckInParts, DamageIsReportedEachTimeUntilItIsMended) {
  EXPECT_TRUE(check().ok());
  medium_.flip(record_of(ns_.array("a")).data_offset);
  ruin(medium_, record_of(ns_.array("b")));
  EXPECT_TRUE(check().ok());
  EXPECT_EQ(check(0s).problems.size(), 2U);
  EXPECT_EQ(check().problems.size(), 2U);
  EXPECT_EQ(ns_.check({.repair = true, .older_than = 24h}).repaired.size(), 1U);
  const CheckReport last = check();
  EXPECT_EQ(last.damaged, std::vector<std::string>{"b"});
  EXPECT_EQ(last.bytes_checked, kBytes);
}

TEST_F(CheckInParts, ACopyOfTheFileHasTimesOfItsOwnWhichGoWithIt) {
  EXPECT_TRUE(check().ok());
  const TempFolder folder;
  fs::copy_file(medium_.path(), folder / "copy.pm");
  EXPECT_EQ(Namespace::open(folder / "copy.pm").check({.older_than = 24h}).bytes_skipped, 0U);
  const fs::path file = CheckTimes::file_of(*store_of(Namespace::open(folder / "copy.pm")));
  EXPECT_TRUE(exists(file));
  destroy_namespace(folder / "copy.pm");
  EXPECT_FALSE(exists(file));
}

TEST_F(CheckInParts, WithNoPlaceForTheTimesEverythingIsChecked) {
  fs::create_directories(CheckTimes::file_of(*store_of(ns_)));
  for (int runs = 0; runs < 2; ++runs) {
    const CheckReport report = check();
    EXPECT_TRUE(report.ok() && report.bytes_skipped == 0);
    EXPECT_TRUE(report.warnings.at(0).starts_with("everything is verified"));
  }
}

TEST(AgeTest, ItNeedsAUnit) {
  EXPECT_EQ(parse_age("7d"), 168h);
  EXPECT_EQ(parse_age("1.5h"), 90min);
  EXPECT_EQ(parse_age("0"), 0s);
  for (const char* const text : {"", "7", "d", "-1d", "7 days", "nanw", "7M"})
    EXPECT_FAILS(invalid_argument, "is not an age", parse_age(text));
}

}  // namespace
}  // namespace pmgpu::test
