// Readers beside a writer that changes arrays in place, and after its crash.

#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <future>
#include <random>
#include <thread>

#include <pmgpu/query.hpp>

#include "access/maps/views.hpp"
#include "access/processor/cpu_processor.hpp"
#include "store/upkeep/object_copy.hpp"
#include "support/access/host_paging.hpp"
#include "support/access/row_rig.hpp"
#include "support/store/crash_lab.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kWidth = 1000;
constexpr std::int64_t kRows = 5000;
constexpr std::uint64_t kRowBytes = kRows * kWidth;

using Read = std::function<Bytes(const Array&)>;

/// Each gives an array's first row and its last.
std::map<std::string, Read> ways_to_read() {
  const auto ends = [](const auto* bytes) {
    Bytes rows(2 * kWidth);
    std::memcpy(rows.data(), bytes, kWidth);
    std::memcpy(&rows[kWidth], bytes + kRowBytes - kWidth, kWidth);
    return rows;
  };
  const auto gpu = pretend_gpu();
  return {{"read", [=](const Array& x) { return ends(x.to_vector<std::uint8_t>().data()); }},
          {"copy", [=](const Array& x) { return ends(read_whole(gpu, x).data()); }},
          {"stream",
           [=](const Array& x) {
             Bytes seen;
             stream_out(gpu, x, seen, {.window = 1_MiB});
             return ends(seen.data());
           }},
          {"gather", [](const Array& x) {
             return RowRig::open(false, {}, x)->gather<std::int64_t>({0, kRows - 1});
           }}};
}

/// Gives the ends of "x" and all of "y" one value, in one of three ways.
void stamp(Namespace& ns, std::uint64_t round) {
  const Bytes row(kWidth, static_cast<std::uint8_t>(round));
  Transaction tx = ns.begin();
  if (round % 3 == 0) {
    tx.write<std::uint8_t>("x", 0, Bytes(kRowBytes, row[0]));
  } else {
    for (const std::uint64_t first : {0_KiB, kRowBytes - kWidth})
      tx.write<std::uint8_t>("x", first, row);
  }
  if (round % 3 == 1) {
    tx.remove("y");
    tx.create<std::uint8_t>("y", {kWidth});
  }
  tx.write<std::uint8_t>("y", 0, row);
  tx.commit();
}

class LiveReaderTest : public MediumTest {
 protected:
  LiveReaderTest() {
    Namespace ns = medium_.create();
    put_rows(ns, "x", Bytes(kRowBytes), kWidth);
    put(ns, "y", Bytes(kWidth));
  }

  static void expect_one_state(const Array& x) {
    for (const auto& [way, read] : ways_to_read()) {
      const Bytes seen = read(x);
      EXPECT_TRUE(seen == Bytes(2 * kWidth, seen[0])) << way;
    }
  }

  void expect_a_whole_copy() const {
    const TestMedium backup(MediumKind::memory);
    const CopyReport report = copy_between([&] { return store_of(medium_.open()); },
                                           [&] { return store_of(backup.create()); }, {});
    ASSERT_TRUE(report.skipped.empty()) << report.skipped[0].reason;
    const Bytes x = get(backup.open(), "x");
    EXPECT_EQ(x.front(), x.back());
    EXPECT_EQ(x.front(), get(backup.open(), "y").front());
  }

  /// Fails right after committing a log.
  void crash_in_a_write(std::uint64_t round) const {
    DurableState durable;
    Namespace ns =
        wrap(Store::open(std::make_unique<PowerLossMedium>(medium_.raw(), durable), Mode::write));
    write_to(ns, "y", 0, get(ns, "y"));  // a small array first moves, in a commit of its own
    durable.at_sync = [&, syncs = 0](const Image&) mutable {
      if (++syncs == 3) throw Error(Errc::io, "injected");
    };
    EXPECT_FAILS(io, "injected", stamp(ns, round));
  }
};
ON_ALL_MEDIA(LiveReaderTest);

TEST_P(LiveReaderTest, EachReadHasOneStateOfWritersThatKeepBeingKilled) {
  std::mt19937 random(1);
  const Array x = medium_.open().array("x");
  for (int writer = 0; writer < 4; ++writer) {
    const std::uint64_t start = medium_.open().info().generation;
    const pid_t child = start_child([&] {
      Namespace ns = medium_.open(Mode::write);
      for (std::uint64_t round = start; round < start + 1'000'000; ++round) stamp(ns, round);
      return true;
    });
    do {
      ASSERT_EQ(waitpid(child, nullptr, WNOHANG), 0) << "the writer ended by itself";
      expect_one_state(x);
      expect_a_whole_copy();
      const CheckReport report = medium_.open().check();
      EXPECT_TRUE(report.ok() && report.unsealed.empty());
    } while (medium_.open().info().generation < start + 6);
    std::this_thread::sleep_for(1us * (random() % 20'000));
    kill(child, SIGKILL);
    EXPECT_EQ(wait_for(child), -SIGKILL);
    expect_one_state(x);
    expect_a_whole_copy();
  }
}

TEST_P(LiveReaderTest, EditsThatComeAndGoHideNoDamageAndNoArray) {
  Namespace ns = medium_.open(Mode::write);
  std::atomic<bool> done{false};
  const std::jthread writer([&] {
    for (std::uint8_t value = 0; !done; ++value) {
      Edit edit = ns.edit("y");
      edit.write<std::uint8_t>(0, Bytes(1, value));
      edit.write<std::uint8_t>(kWidth - 1, Bytes(1, value));
      edit.close();
      write_to(ns, "x", 0, Bytes(kWidth, value));
    }
  });
  const Namespace reader = medium_.open();
  ruin(medium_, record_of(reader.array("x")), 3_MiB);
  for (int round = 0; round < 10; ++round) {
    const Bytes y = get(reader, "y");
    EXPECT_EQ(y.front(), y.back());
    const CheckReport report = reader.check();
    EXPECT_EQ(report.damaged, std::vector<std::string>{"x"});
    EXPECT_TRUE(report.unsealed.empty());
  }
  done = true;
}

TEST_P(LiveReaderTest, ACommittedLogIsSeenByEveryWayBeforeAndAfterAWriterComes) {
  const Array x = medium_.open().array("x");
  const auto rows = RowRig::open(false, {}, x);
  const auto expect_value = [&](std::uint8_t value) {
    for (const auto& [way, read] : ways_to_read())
      EXPECT_TRUE(read(x) == Bytes(2 * kWidth, value)) << way;
    EXPECT_TRUE(rows->gather<std::int64_t>({0}) == Bytes(kWidth, value));
    CpuProcessor cpu(AccessOptions{});
    const View view = view_array(cpu, x, {0, kRowBytes});
    EXPECT_EQ(view.address.get()[kRowBytes - 1], std::byte{value});
    PagedArray paged(pretend_gpu(), kByteType, x, 0);
    run_paged<std::uint8_t>(paged, 1, [&](auto ref, unsigned) { EXPECT_EQ(ref.at(0), value); });
    EXPECT_TRUE(medium_.open().check().ok());
    expect_a_whole_copy();
  };
  for (const std::uint8_t round : Bytes{2, 3}) {
    crash_in_a_write(round);
    ASSERT_TRUE(store_of(medium_.open())->catalog()->redo_log);
    expect_value(round);
    const Array through_the_log = held(x);
    Namespace ns = medium_.open(Mode::write);
    put(ns, "over the retired log", Bytes(1_MiB, 9));
    EXPECT_EQ(through_the_log.to_vector<std::uint8_t>().back(), round);
    expect_value(round);
  }
}

TEST(LiveReader, AWriterWaitsForAHoldButNeitherForItselfNorForever) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  put(ns, "x", {1});
  const Array x = medium.open().array("x");
  std::optional<Array> hold = held(x);
  auto writer = std::async(std::launch::async, [&] { write_to(ns, "x", 0, {2}); });
  EXPECT_EQ(writer.wait_for(30ms), std::future_status::timeout);
  EXPECT_EQ(x.to_vector<std::uint8_t>(), Bytes{1});
  ns.edit("x", {.count = 0}).close();
  writer.get();
  EXPECT_FAILS(changed, "'x'", hold->to_vector<std::uint8_t>());

  // A transfer lets go when it is done, and not when it is waited for.
  Bytes seen(1);
  const auto gpu = pretend_gpu();
  Transfer transfer = start_reading(gpu, kByteType, x, std::array{Range{0, 1}},
                                    std::as_writable_bytes(std::span(seen)), nullptr);
  write_to(ns, "x", 0, {3});
  transfer.wait();
  EXPECT_EQ(seen, Bytes{2});

  hold = held(x, Yield::never);
  const Interruptible scope([] { throw Error(Errc::timed_out, "stop"); });
  EXPECT_FAILS(timed_out, "stop", write_to(ns, "x", 0, {4}));
}

TEST(LiveReader, ReadsThatOverlapDoNotKeepAWriterOut) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  put(ns, "x", {0});
  std::atomic<bool> done{false};
  const auto read_on = [&] {
    for (const Array x = medium.open().array("x"); !done;) {
      const Array hold = held(x);
      std::this_thread::sleep_for(5ms);
    }
  };
  const std::array readers{std::jthread(read_on), std::jthread(read_on), std::jthread(read_on)};
  for (std::uint8_t value = 1; value <= 20; ++value) write_to(ns, "x", 0, {value});
  done = true;
  EXPECT_EQ(get(ns, "x"), Bytes{20});
}

TEST(LiveReader, AStagedQueryKeepsItsStateAndTheWriterGoesOn) {
  const TestMedium medium(MediumKind::file);
  Namespace ns = medium.create();
  put(ns, "x", Bytes(50'000, 1));
  Query query(medium.open().array("x"), {"sum(values)"},
              {.on = On::cpu, .access = {.path = Path::staged}});
  std::thread([&] { write_to(ns, "x", 0, Bytes(50'000, 2)); }).join();
  EXPECT_EQ(format_value(query.run().rows.at(0).at(0)), "50000");
}

TEST(LiveReader, ArraysOfTwoCommitsAreNotHeldTogether) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  put_rows(ns, "x", Bytes(kRowBytes), kWidth);
  put(ns, "y", Bytes(kWidth));
  const Namespace reader = medium.open();
  const auto hold_both = [&] {
    Array x = reader.array("x");
    Array y = reader.array("y");
    pass_together({&x, &y});
    EXPECT_EQ(x.to_vector<std::uint8_t>()[0], y.to_vector<std::uint8_t>()[0]);
  };
  stamp(ns, 2);
  hold_both();
  stamp(ns, 4);
  EXPECT_FAILS(changed, "'y' has been replaced", hold_both());
}

}  // namespace
}  // namespace pmgpu::test
