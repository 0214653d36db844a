#include <pmgpu/log.hpp>
#include <pmgpu/maintenance.hpp>

#include "store/logs/log_layout.hpp"
#include "support/store/logs.hpp"

namespace pmgpu::test {
namespace {

using namespace std::chrono_literals;

class LogTest : public MediumTest {
 protected:
  [[nodiscard]] std::size_t segments() const {
    return LogLayout("log", *store_of(ns_)->catalog()->object("log")).segments.size();
  }

  Namespace ns_ = medium_.create();
  Log log_ = Log::open_or_create(ns_, "log");
};
ON_ALL_MEDIA(LogTest);

TEST_P(LogTest, RecordsOfAnyLengthComeBackInOrder) {
  const Log other(medium_.open(), "log");
  std::vector<Bytes> records;
  for (const std::uint64_t length : {0UL, 1UL, 7UL, 8UL, 216UL, 217UL, 4056UL, 4057UL, 100'000UL,
                                     0UL, 256_KiB, 3UL, 5_MiB + 1, 9UL}) {
    records.push_back(random_bytes(length, records.size()));
    EXPECT_EQ(append_to(log_, {records.back()}), records.size() - 1);
    EXPECT_EQ(other.end(), records.size());
  }
  EXPECT_TRUE(records_of(log_) == records);
  EXPECT_TRUE(records_of(other) == records);
  EXPECT_EQ(append_to(log_, {}), records.size());
  EXPECT_TRUE(ns_.check().ok() && medium_.open().check().ok());
}

TEST_P(LogTest, ASmallAppendIsNoCommit) {
  append_to(log_, {{1}});
  const std::uint64_t generation = ns_.info().generation;
  for (int i = 0; i < 10; ++i) append_to(log_, {Bytes(100), Bytes(200)});
  EXPECT_EQ(ns_.info().generation, generation);
}

TEST_P(LogTest, AReadHasItsLimits) {
  append_to(log_, std::vector(6, Bytes(1_MiB)));
  append_to(log_, numbered_records(5));
  EXPECT_EQ(log_.read(1).size(), 4U);
  EXPECT_EQ(log_.read(1, 2).size(), 2U);
  EXPECT_EQ(log_.read(7, 2).size(), 2U);
  EXPECT_TRUE(log_.read(11).empty() && log_.read(3, 0).empty());
  EXPECT_FAILS(invalid_argument, "ends at 11, before record 12", log_.read(12));
  EXPECT_TRUE(log_.wait_for(10, 0s));
  EXPECT_FALSE(log_.wait_for(11, 1ms));
}

TEST_P(LogTest, CuttingOffKeepsNumbersAndFreesSpace) {
  const std::vector<Bytes> batch(100, Bytes(2000, 7));
  for (std::uint64_t round = 0; round < 300; ++round) {
    ASSERT_EQ(append_to(log_, batch), round * 100);
    log_.truncate((round * 100) + 90);
  }
  EXPECT_EQ(records_of(log_).size(), 10U);
  EXPECT_LT(ns_.info().used, 9_MiB);
  EXPECT_FAILS(not_found, "cut off; its first is 29990", log_.read(5));
  EXPECT_FAILS(invalid_argument, "ends at 30000", log_.truncate(30'001));
  log_.truncate(5);
  EXPECT_EQ(log_.first(), 29'990U);
  log_.truncate(30'000);
  log_ = Log(ns_, "log");
  EXPECT_EQ(ns_.describe("log").bytes, 0U);
  EXPECT_EQ(append_to(log_, {{1}}), 30'000U);
  EXPECT_EQ(records_of(Log(medium_.open(), "log")), std::vector<Bytes>{{1}});
}

TEST_P(LogTest, ManyShortOpeningsLeaveFewSegments) {
  const std::vector<Bytes> records = numbered_records(150, 8000);
  for (const Bytes& record : records) {
    Log once(ns_, "log");
    append_to(once, {record});
  }
  EXPECT_LE(segments(), 8U);
  EXPECT_TRUE(records_of(log_) == records);
}

class OneLogTest : public testing::Test {
 protected:
  TempFolder folder_{"/dev/shm"};
  std::string path_ = folder_ / "data.pm";
  Namespace ns_ = Namespace::create(path_);
  Log log_ = Log::open_or_create(ns_, "log");
  std::vector<Bytes> records_ = numbered_records(10);
};

TEST_F(OneLogTest, WrongUsesAreNamed) {
  put(ns_, "x", {1});
  Transaction transaction = ns_.begin();
  transaction.create_group("own", "log", 1).create<int>("slab", {1});
  transaction.commit();
  EXPECT_FAILS(wrong_type, "of kind array", Log::open_or_create(ns_, "x"));
  EXPECT_FAILS(wrong_type, "own group", Log(ns_, "own"));
  EXPECT_TRUE(ns_.check().ok() && copy_objects(path_, folder_ / "copy.pm").skipped.empty());
  EXPECT_FAILS(not_found, "'none' not found", Log(ns_, "none"));
  EXPECT_FAILS(invalid_argument, "not a valid name", Log::open_or_create(ns_, ""));
  Namespace reader = Namespace::open(path_);
  EXPECT_FAILS(read_only, "", Log::open_or_create(reader, "new"));
  Log read_only = Log::open_or_create(reader, "log");
  EXPECT_FAILS(read_only, "", append_to(read_only, {{1}}));
  EXPECT_FAILS(read_only, "", read_only.truncate(0));
}

TEST_F(OneLogTest, AHandleNeverReachesAnotherLog) {
  append_to(log_, records_);
  const Log follower(Namespace::open(path_), "log");
  Transaction transaction = ns_.begin();
  transaction.rename("log", "old");
  append_to(log_, records_);
  transaction.commit();
  const Log fresh = Log::open_or_create(ns_, "log");
  EXPECT_FAILS(changed, "renamed", append_to(log_, records_));
  EXPECT_FAILS(changed, "renamed", follower.end());
  EXPECT_EQ(fresh.end(), 0U);
  log_ = fresh;
  EXPECT_FALSE(ns_.group("old").contains("slab"));
  Log renamed(ns_, "old");
  EXPECT_EQ(append_to(renamed, records_), 20U);
}

TEST_F(OneLogTest, ASnapshotHasWhatWasAppendedBeforeIt) {
  append_to(log_, records_);
  ns_.snapshot("ten");
  append_to(log_, records_);
  log_.truncate(15);
  EXPECT_TRUE(records_of(Log(Namespace::open_snapshot(path_, "ten"), "log")) == records_);
  ns_.restore("ten");
  EXPECT_FAILS(changed, "restored", log_.end());
  log_ = Log(ns_, "log");
  EXPECT_TRUE(records_of(log_) == records_);
  EXPECT_EQ(append_to(log_, {{1}}), 10U);
}

TEST_F(OneLogTest, ACopyHasTheSlabsRecordsWithParity) {
  const std::string backup = folder_ / "backup.pm";
  append_to(log_, {random_bytes(1_MiB, 1)});
  for (int round = 0; round < 3; ++round) {
    append_to(log_, records_);
    const CopyReport report = copy_objects(path_, backup, {.sync = true});
    EXPECT_EQ(report.bytes < 1_MiB, round > 0);
    const Namespace copy = Namespace::open(backup);
    EXPECT_TRUE(records_of(Log(copy, "log")) == records_of(log_));
    EXPECT_FALSE(copy.group("log").contains("slab"));
    EXPECT_TRUE(copy.check().ok() && copy.check().warnings.empty());
  }
}

TEST_F(OneLogTest, ACopyLacksRecordsThatFollowALaterCommit) {
  put(ns_, "a", Bytes(5000, 1));
  append_to(log_, records_);
  const auto go_on = [&](auto...) {
    put(ns_, "a", Bytes(5000, 2));
    append_to(log_, records_);
  };
  EXPECT_TRUE(copy_objects(path_, folder_ / "copy.pm", {.progress = go_on}).skipped.empty());
  EXPECT_GT(log_.end(), records_.size());
  EXPECT_TRUE(records_of(Log(Namespace::open(folder_ / "copy.pm"), "log")) == records_);
}

TEST_F(OneLogTest, AnOlderCopyOfItIsAnother) {
  const std::string copy = folder_ / "copy.pm";
  append_to(log_, records_);
  ns_.snapshot("ten");
  append_to(log_, records_);
  static_cast<void>(copy_objects(path_, copy));
  const Log follower(Namespace::open(copy), "log");
  static_cast<void>(copy_objects(path_, copy, {.replace = true, .snapshot = "ten"}));
  EXPECT_FAILS(changed, "replaced", follower.end());
}

TEST_F(OneLogTest, AProgressCallbackCannotChangeIt) {
  append_to(log_, records_);
  int refused = 0;
  const auto append = [&](auto...) {
    refused += fails(Errc::busy, "from within", [&] { append_to(log_, records_); }) ? 1 : -100;
  };
  EXPECT_TRUE(ns_.check({.repair = true, .progress = append}).ok());
  EXPECT_GT(refused, 0);
  EXPECT_EQ(append_to(log_, records_), 10U);
}

TEST_F(OneLogTest, ASlabTakesRecordsForAMinute) {
  const auto set_clock = clock_of(ns_);
  append_to(log_, records_);
  EXPECT_FALSE(ns_.group("log").contains("0.data"));
  set_clock(61);
  append_to(log_, records_);
  EXPECT_TRUE(has_exact_parity(ns_.group("log").array("0.data")));
}

TEST_F(OneLogTest, AFullNamespaceRefusesAndCanBeEmptied) {
  const std::string small = folder_ / "small.pm";
  Namespace ns = Namespace::create(small, {.max_size = 2_MiB});
  Log log = Log::open_or_create(ns, "log");
  const Bytes record = random_bytes(3000, 1);
  for (int round = 0; round < 3; ++round) {
    std::uint64_t stored = 0;
    EXPECT_FAILS(no_space, "maximum size", [&] {
      for (;; ++stored) append_to(log, {record});
    }());
    EXPECT_GT(stored, 100U);
    EXPECT_TRUE(records_of(Log(Namespace::open(small), "log")) == std::vector(stored, record));
    log.truncate(log.end());
  }
}

TEST_F(OneLogTest, AFollowerHoldsNoSpace) {
  const Log follower(Namespace::open(path_), "log");
  for (std::uint64_t round = 0; round < 40; ++round) {
    append_to(log_, {Bytes(1_MiB)});
    EXPECT_EQ(follower.read(round).size(), 1U);
    log_.truncate(round);
  }
  EXPECT_LT(fs::file_size(path_), 8_MiB);
}

}  // namespace
}  // namespace pmgpu::test
