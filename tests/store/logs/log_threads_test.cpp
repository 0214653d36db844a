#include <csignal>
#include <cstring>
#include <thread>

#include "support/store/logs.hpp"

namespace pmgpu::test {
namespace {

using namespace std::chrono_literals;

/// Its first byte names its writer, and the rest follows from that and `count`.
Bytes record_of_writer(unsigned writer, std::uint64_t count) {
  Bytes record = random_bytes(1 + (count % 211 == 7 ? 300'000 : count * 37 % 3000), count);
  record[0] = static_cast<std::uint8_t>(writer);
  return record;
}

/// Whether each writer's records come whole and in order, up to the log's record `end`.
bool follows_writers(const Log& log, std::uint64_t end) {
  std::map<unsigned, std::uint64_t> counts;
  for (std::uint64_t next = 0; next < end;) {
    if (!log.wait_for(next, 60s)) return false;
    for (const RecordView record : log.read(next)) {
      const auto writer = std::to_integer<unsigned>(record[0]);
      const Bytes expected = record_of_writer(writer, counts[writer]++);
      if (!std::ranges::equal(record, std::as_bytes(std::span(expected)))) return false;
      ++next;
    }
  }
  return true;
}

TEST(LogThreads, AppendBesideFollowersAndSnapshots) {
  constexpr unsigned kWriters = 4;
  constexpr std::uint64_t kEach = 600;
  const TempFolder folder("/dev/shm");
  Namespace ns = Namespace::create(folder / "data.pm");
  const Log shared = Log::open_or_create(ns, "log");
  std::array<std::vector<std::uint64_t>, kWriters> numbers;
  std::vector<std::jthread> threads;
  threads.reserve(kWriters + 2);
  for (unsigned writer = 0; writer < kWriters; ++writer) {
    threads.emplace_back([&, writer, log = writer == 0 ? Log(ns, "log") : shared]() mutable {
      for (std::uint64_t count = 0; count < kEach; ++count)
        numbers[writer].push_back(append_to(log, {record_of_writer(writer, count)}));
    });
  }
  for (const Log& log : {shared, Log(Namespace::open(folder / "data.pm"), "log")})
    threads.emplace_back([log] { EXPECT_TRUE(follows_writers(log, kWriters * kEach)); });
  for (std::uint64_t end = 0; end < kWriters * kEach; end += 100) {
    ASSERT_TRUE(shared.wait_for(end, 60s));
    ns.snapshot("now");
    EXPECT_GT(Log(Namespace::open_snapshot(folder / "data.pm", "now"), "log").end(), end);
    ns.remove_snapshot("now");
    EXPECT_EQ(Namespace::open(folder / "data.pm").check().damaged, std::vector<std::string>());
  }
  threads.clear();
  const std::vector<Bytes> all = records_of(shared);
  for (unsigned writer = 0; writer < kWriters; ++writer) {
    for (std::uint64_t count = 0; count < kEach; ++count)
      ASSERT_TRUE(all.at(numbers[writer][count]) == record_of_writer(writer, count));
  }
}

TEST(LogThreads, ThoseThatWaitShareASync) {
  CrashLab lab;
  Namespace ns = lab.open_writer();
  Log log = Log::open_or_create(ns, "log");
  append_to(log, {{0}});
  std::atomic<int> begun = 0;
  lab.durable.at_sync = [&](const Image&) {
    while (begun < 8) std::this_thread::yield();
    std::this_thread::sleep_for(200ms);
  };
  const std::uint64_t before = lab.durable.syncs;
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      ++begun;
      append_to(log, {{1}});
    });
  }
  threads.clear();
  lab.durable.at_sync = nullptr;
  EXPECT_LT(lab.durable.syncs - before, 8U);
  EXPECT_EQ(log.end(), 9U);
}

TEST(LogProcesses, AFollowerOutlivesWritersThatAreKilled) {
  const TempFolder folder;
  const std::string path = folder / "data.pm";
  {
    Namespace ns = Namespace::create(path);
    Log::open_or_create(ns, "log");
  }
  const Log follower(Namespace::open(path), "log");
  for (unsigned writer = 0; writer < 8; ++writer) {
    const std::uint64_t before = follower.end();
    const pid_t child = start_child([&] {
      Log log(Namespace::open(path, Mode::write), "log");
      for (std::uint64_t count = 0; count < 100'000; ++count)
        append_to(log, {record_of_writer(writer, count)});
      return false;
    });
    EXPECT_TRUE(follows_writers(follower, before + 1 + (writer * 41UL)));
    const std::uint64_t seen = follower.end();
    kill(child, SIGKILL);
    EXPECT_EQ(wait_for(child), -SIGKILL);
    EXPECT_GE(Log(Namespace::open(path), "log").end(), seen);
  }
  EXPECT_TRUE(follows_writers(follower, follower.end()));
}

}  // namespace
}  // namespace pmgpu::test
