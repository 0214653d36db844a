#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "support/store/media.hpp"

namespace pmgpu::test {
namespace {

class SharingTest : public MediumTest {};
ON_ALL_MEDIA(SharingTest);

TEST_P(SharingTest, ASecondWriterIsRefusedUntilTheFirstIsGone) {
  std::optional<Array> array;
  {
    Namespace ns = medium_.create();
    put(ns, "x", {1});
    array = ns.array("x");
    const auto is_refused = [&] {
      return bool{fails(Errc::busy, "another writer", [&] { (void)medium_.open(Mode::write); })};
    };
    EXPECT_TRUE(is_refused());
    EXPECT_EQ(wait_for(start_child(is_refused)), 0);
  }
  EXPECT_FAILS(busy, "another writer", medium_.open(Mode::write));
  array.reset();
  EXPECT_TRUE(medium_.open(Mode::write).contains("x"));
}

TEST_P(SharingTest, AReaderKeepsItsCommitAndThenGivesTheSpaceBack) {
  Namespace writer = medium_.create();
  put(writer, "x", random_bytes(100'000, 0));
  const std::uint64_t first_place = record_of(writer.array("x")).data_offset;
  {
    const Namespace reader = medium_.open();
    for (int round = 1; round < 6; ++round) put(writer, "x", random_bytes(100'000, round));
    put(writer, "y", {1});
    EXPECT_EQ(get(reader, "x"), random_bytes(100'000, 0));
    EXPECT_FALSE(reader.contains("y"));
    EXPECT_TRUE(reader.check().ok());
  }
  put(writer, "z", random_bytes(100'000, 9));
  EXPECT_LT(record_of(writer.array("z")).data_offset, first_place + 100'000);
}

TEST_P(SharingTest, AnArrayOutlivesItsRemovalInTheWritersOwnHandle) {
  Namespace ns = medium_.create();
  put(ns, "x", random_bytes(50'000, 0));
  const Array first = ns.array("x");
  for (int round = 1; round < 4; ++round) put(ns, "x", random_bytes(50'000, round));
  EXPECT_EQ(first.to_vector<std::uint8_t>(), random_bytes(50'000, 0));
}

TEST_P(SharingTest, AForkedChildHoldsNoLockAndMustReopen) {
  std::optional<Namespace> ns = medium_.create();
  put(*ns, "x", random_bytes(3_MiB, 1));
  EXPECT_EQ(wait_for(start_child([&] {
              return fails(Errc::invalid_argument, "forked", [&] { (void)ns->begin(); }) &&
                     fails(Errc::invalid_argument, "forked", [&] { get(*ns, "x"); }) &&
                     get(medium_.open(), "x") == random_bytes(3_MiB, 1);
            })),
            0);
  const pid_t sleeper = start_child([] { return pause() == 0; });
  ns.reset();
  EXPECT_NO_THROW((void)medium_.open(Mode::write));
  kill(sleeper, SIGKILL);
  wait_for(sleeper);
}

TEST_P(SharingTest, AChildThatIsSlowToCloseItsDescriptorsDoesNotKeepTheNextWriterOut) {
  std::optional<Namespace> ns = medium_.create();
  // The bare call runs no fork handler, so the child is like one that has not had its turn yet.
  const auto child = static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  ASSERT_GE(child, 0);
  if (child == 0) _exit(usleep(100'000));
  ns.reset();
  EXPECT_NO_THROW((void)medium_.open(Mode::write));
  EXPECT_EQ(wait_for(child), 0);
}

TEST_P(SharingTest, LoggingToClosedStandardStreamsDoesNotReachTheNamespace) {
  medium_.create();
  EXPECT_EQ(wait_for(start_child([&] {
              for (const int stream : {0, 1, 2}) close(stream);
              Namespace ns = medium_.open(Mode::write);
              put(ns, "x", {1});
              return write(0, "log", 3) < 0 && write(1, "log", 3) < 0 && write(2, "log", 3) < 0;
            })),
            0);
  EXPECT_TRUE(medium_.open().check().ok());
}

// Each commit replaces two arrays with the same bytes, so a mix of commits would show.
void commit_twins(Namespace& ns, std::uint64_t round) {
  const Bytes bytes = random_bytes(1 + (round * 7919 % 30'000), round);
  Transaction tx = ns.begin();
  for (const char* name : {"a", "b"}) {
    if (ns.contains(name)) tx.remove(name);
    tx.create<std::uint8_t>(name, {bytes.size()}).write<std::uint8_t>(0, bytes);
  }
  tx.commit();
}

TEST_P(SharingTest, ReadersSeeWholeCommitsOfWritersThatKeepBeingKilled) {
  {
    Namespace ns = medium_.create();
    commit_twins(ns, 0);
  }
  for (int writer = 0; writer < 4; ++writer) {
    const std::uint64_t start = medium_.open().info().generation;
    const pid_t child = start_child([&] {
      Namespace ns = medium_.open(Mode::write);
      for (std::uint64_t round = start; round < start + 100'000; ++round) commit_twins(ns, round);
      return true;
    });
    for (int opened = 0; opened < 50 || medium_.open().info().generation < start + 10; ++opened) {
      ASSERT_EQ(waitpid(child, nullptr, WNOHANG), 0) << "the writer ended by itself";
      const Namespace reader = medium_.open();
      std::this_thread::yield();
      EXPECT_EQ(get(reader, "a"), get(reader, "b"));
      EXPECT_TRUE(reader.check().ok());
    }
    kill(child, SIGKILL);
    EXPECT_EQ(wait_for(child), -SIGKILL);
    EXPECT_TRUE(medium_.open(Mode::write).check().ok());
  }
}

TEST_P(SharingTest, ThreadsShareOneHandle) {
  Namespace ns = medium_.create();
  put(ns, "x", Bytes(20'000, 0));
  std::atomic<bool> done{false};
  const std::jthread reader([&] {
    while (!done) {
      const Bytes bytes = get(ns, "x");
      EXPECT_EQ(bytes, Bytes(20'000, bytes[0]));
      EXPECT_TRUE(ns.check().ok());
    }
  });
  for (std::uint8_t round = 1; round < 30; ++round) {
    Transaction tx = ns.begin();
    tx.remove("x");
    const NewArray array = tx.create<std::uint8_t>("x", {20'000});
    {
      const std::jthread helper([&] { array.write<std::uint8_t>(0, Bytes(10'000, round)); });
      array.write<std::uint8_t>(10'000, Bytes(10'000, round));
    }
    tx.commit();
  }
  done = true;
}

}  // namespace
}  // namespace pmgpu::test
