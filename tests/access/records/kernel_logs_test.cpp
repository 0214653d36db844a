#include "base/stopwatch.hpp"
#include "support/access/host_records.hpp"
#include "support/store/logs.hpp"

namespace pmgpu::test {
namespace {

using std::chrono::milliseconds;

void tell_story(KernelAppender& appender, std::span<Report> reports, std::uint64_t steps) {
  run_launch<HostAppendRef>(
      appender, static_cast<unsigned>(reports.size()), [&](const auto& log, unsigned thread) {
        RecordStory{reports.data(), 0, steps}.append<HostMachine>(log, LoneThread(), thread);
      });
}

/// By number.
std::map<std::uint64_t, Bytes> take_all(KernelFollower& follower, std::uint64_t timeout_ns) {
  std::mutex mutex;
  std::map<std::uint64_t, Bytes> taken;
  const auto keep = [&](std::uint64_t number, ByteView record) {
    const auto* const bytes = static_cast<const std::uint8_t*>(record.data);
    Bytes copy(bytes, bytes + record.size);
    const std::scoped_lock guard(mutex);
    EXPECT_TRUE(taken.emplace(number, std::move(copy)).second);
  };
  launch_threads<HostFollowRef>(follower, 3, [&](const auto& log, unsigned) {
    while (log.next(LoneThread(), timeout_ns, keep)) {
    }
  });
  return taken;
}

class KernelLogTest : public MediumTest {
 protected:
  SharedGpu gpu_ = pretend_gpu();
  Namespace ns_ = medium_.create();
  Log log_ = Log::open_or_create(ns_, "log");
};
ON_ALL_MEDIA(KernelLogTest);

TEST_P(KernelLogTest, ThreadsGoRoundASmallBufferAndKeepTheirOrder) {
  std::vector<Report> reports(5);
  KernelAppender appender(gpu_, log_, 4_KiB);
  tell_story(appender, reports, 100);
  EXPECT_TRUE(is_all_right(reports));
  EXPECT_TRUE(log_has_story(contents_of(medium_.open()), reports, 100));
}

TEST_P(KernelLogTest, RecordsOfAnyLengthAndPlaceAreDurableThoughNoKernelWaits) {
  const Bytes bytes = random_bytes(1_MiB + 9, 1);
  std::vector<Bytes> expected;
  {
    KernelAppender appender(gpu_, log_, 1_MiB);
    launch_threads<HostAppendRef>(appender, 1, [&](const auto& log, unsigned) {
      const LoneThread own;
      for (const std::uint64_t size : {0UL, 1UL, 63UL, 64UL, 65UL, 700'001UL, 1_MiB, 500'000UL}) {
        const std::size_t skew = expected.size();
        EXPECT_TRUE(log.append(own, {&bytes[skew], size}));
        expected.emplace_back(&bytes[skew], &bytes[skew + size]);
      }
      const Receipt refused = log.append(own, {bytes.data(), 1_MiB + 1});
      EXPECT_EQ(refused.status, Receipt::Status::too_long);
      EXPECT_FALSE(log.wait(own, refused));
    });
  }
  EXPECT_TRUE(records_of(Log(medium_.open(), "log")) == expected);
}

TEST_P(KernelLogTest, LongRoundsAreStoredStraightFromTheRingAlsoWhereItEnds) {
  const Bytes bytes = random_bytes(1_MiB, 1);
  std::vector<Bytes> expected;
  KernelAppender appender(gpu_, log_, 4_MiB);
  run_launch<HostAppendRef>(appender, 1, [&](const auto& log, unsigned) {
    for (std::uint64_t i = 0; i < 20'000; ++i) {
      const std::uint64_t size = i % 1000 == 0 ? 400'001 : 500 + (i % 300);
      ASSERT_TRUE(log.append(LoneThread(), {&bytes[i], size}));
      expected.emplace_back(&bytes[i], &bytes[i + size]);
    }
  });
  EXPECT_TRUE(records_of(Log(medium_.open(), "log")) == expected);
}

TEST_P(KernelLogTest, FollowersTakeEachRecordOnceAndStopAtTheEnd) {
  std::vector<Bytes> records(600);
  for (std::uint64_t i = 0; i < records.size(); ++i) records[i] = random_bytes(i * i % 4097, i);
  append_to(log_, {records.begin(), records.begin() + 500});
  KernelFollower follower(gpu_, Log(medium_.open(), "log"), 10, 4_KiB);
  auto taken = take_all(follower, 0);
  EXPECT_EQ(follower.next(), 500);
  EXPECT_TRUE(take_all(follower, 1'000'000).empty());
  append_to(log_, {records.begin() + 500, records.end()});
  taken.merge(take_all(follower, 0));
  follower.settle([] {});
  ASSERT_EQ(taken.size(), 590);
  for (const auto& [number, bytes] : taken) EXPECT_TRUE(bytes == records.at(number)) << number;
}

TEST_P(KernelLogTest, AFollowerWaitsForAKernelThatAppends) {
  std::vector<Report> reports(2);
  KernelAppender appender(gpu_, log_, 0);
  KernelFollower follower(gpu_, Log(medium_.open(), "log"), 0, 0);
  const std::jthread sender([&] { tell_story(appender, reports, 50); });
  std::atomic<int> whole = 0;
  const auto count = [&](std::uint64_t, ByteView record) {
    whole += Sample::id_of(record) != Sample::kTorn ? 1 : 0;
  };
  run_launch<HostFollowRef>(follower, 2, [&](const auto& log, unsigned) {
    for (int i = 0; i < 50; ++i) EXPECT_TRUE(log.next(LoneThread(), 60'000'000'000, count));
  });
  EXPECT_EQ(whole, 100);
}

TEST_P(KernelLogTest, WhatCannotBeDoneIsNamed) {
  append_to(log_, {Bytes(1), Bytes(2), Bytes(5000)});
  log_.truncate(1);
  EXPECT_FAILS(not_found, "cut off", KernelFollower(gpu_, log_, 0, 0));
  EXPECT_FAILS(invalid_argument, "ends at 3", KernelFollower(gpu_, log_, 4, 0));
  EXPECT_FAILS(read_only, "", KernelAppender(gpu_, Log(medium_.open(), "log"), 0));
  EXPECT_FAILS(over_budget, "buffer", KernelAppender(gpu_, log_, UINT64_MAX));
  KernelFollower follower(gpu_, log_, 1, 4_KiB);
  EXPECT_EQ(take_all(follower, 0).size(), 1);
  EXPECT_FAILS(invalid_argument, "record 2 of log 'log' has 5000 bytes", follower.settle([] {}));

  std::vector<Report> reports(2);
  KernelAppender appender(gpu_, log_, 4_KiB);
  erase(ns_, "log");
  EXPECT_FAILS(changed, "removed", tell_story(appender, reports, 50));
  EXPECT_EQ(reports[0].durable_steps + reports[1].durable_steps, 0);
  put(ns_, "still writable", Bytes(1));
}

TEST(KernelLog, AStalledMediumEndsInAnErrorWithinABound) {
  CrashLab lab;
  Namespace ns = lab.open_writer();
  std::optional log = Log::open_or_create(ns, "log");
  std::vector<Report> reports(3);
  const StalledMedium stall(lab, ns);
  const Stopwatch watch{};
  {
    KernelAppender appender(pretend_gpu({.stall_timeout = milliseconds(100)}), *log, 4_KiB);
    log.reset();
    EXPECT_FAILS(timed_out, "'log'", tell_story(appender, reports, 100));
  }
  EXPECT_LT(watch.seconds(), 10);
  EXPECT_EQ(reports[0].durable_steps, 0);
}

TEST(KernelLog, TheHostOutwaitsAnotherChangeToTheNamespace) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  const Log log = Log::open_or_create(ns, "log");
  KernelAppender appender(pretend_gpu({.stall_timeout = milliseconds(500)}), log, 0);
  std::jthread waiting;
  {
    const Writer writer(*store_of(ns));
    waiting = std::jthread([&] {
      EXPECT_NO_THROW(run_launch<HostAppendRef>(appender, 1, [](const auto& ref, unsigned) {
        EXPECT_TRUE(ref.append(LoneThread(), {"late", 4}));
      }));
    });
    std::this_thread::sleep_for(milliseconds(800));
  }
  waiting.join();
  EXPECT_EQ(log.end(), 1);
}

TEST(KernelLog, APowerCutKeepsEveryAcknowledgedRecordAndTearsNone) {
  for (const Hardware hardware : {Hardware::pmem, Hardware::disk}) {
    CrashLab lab(hardware);
    Namespace ns = lab.open_writer();
    std::vector<Report> reports(3);
    KernelAppender appender(pretend_gpu({.stall_timeout = std::chrono::minutes(2)}),
                            Log::open_or_create(ns, "log"), 0);
    lab.judge = [&](const Contents& found) { return log_has_story(found, reports); };
    lab.watch();
    tell_story(appender, reports, 7);
    lab.durable.at_sync = nullptr;
    EXPECT_EQ(lab.loss(), "");
    EXPECT_GT(lab.images(), 20);
    EXPECT_EQ(reports[2].durable_steps, 7);
  }
}

}  // namespace
}  // namespace pmgpu::test
