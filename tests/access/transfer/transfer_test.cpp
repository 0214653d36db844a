#include <atomic>
#include <thread>

#include "support/access/host_transfers.hpp"
#include "support/access/ways.hpp"

namespace pmgpu::test {
namespace {

class TransferTest : public WayTest {
 protected:
  static SharedGpu gpu_by(Path path) {
    return pretend_gpu({.path = path, .gpu_memory = 8_MiB, .host_memory = 8_MiB});
  }

  SharedGpu reader_ = gpu_by(GetParam().path);
  SharedGpu writer_ = gpu_by(write_path());
};
ON_ALL_WAYS(TransferTest);

TEST_P(TransferTest, ReadsAnyRangesInAnyBudget) {
  for (const std::uint64_t budget : {512_KiB, 8_MiB, 1_GiB}) {
    const auto gpu =
        pretend_gpu({.path = GetParam().path, .gpu_memory = budget, .host_memory = budget});
    const std::vector<Range> ranges = random_ranges(x_.size(), 3000, budget);
    Bytes expected = gather(x_, ranges);
    expected.push_back(0xEE);
    Bytes got(expected.size(), 0xEE);
    Transfer transfer = prefetch(gpu, ns_.array("x"), ranges, got);
    transfer.wait();
    EXPECT_TRUE(transfer.done());
    EXPECT_EQ(transfer.path().path, GetParam().path);
    EXPECT_EQ(got, expected);
    EXPECT_LE(gpu->host_budget().used() + gpu->own_budget().used(), (budget / 8) + 64_KiB);
  }
}

TEST_P(TransferTest, ReadsAndVerifiesOnlyTheBlocksAskedForAndEachOnce) {
  damage_x_at(8192);
  Bytes got(30);
  prefetch(reader_, ns_.array("x"), {{1_MiB, 10}, {4100, 10}, {4090, 10}}, got).wait();
  EXPECT_EQ(got, gather(x_, {{1_MiB, 10}, {4100, 10}, {4090, 10}}));
  const PathCounters counters = reader_->counters().of(GetParam().path);
  EXPECT_EQ(counters.bytes_read, 3 * kBlockBytes);
  EXPECT_EQ(counters.requests, 2U);
  EXPECT_EQ(reader_->counters().of(Path::automatic).bytes_read, counters.bytes_read);
}

TEST_P(TransferTest, ADamagedBlockIsNamedAndNeverDelivered) {
  for (const std::uint64_t at : {0_MiB, 1_MiB + 4095, 3_MiB + 76}) {
    damage_x_at(at);
    Bytes got = x_;
    Transfer transfer = prefetch(reader_, ns_.array("x"), {{0, x_.size()}}, got);
    EXPECT_FAILS(damaged, "block at byte " + std::to_string(at / 4096 * 4096) + " fails",
                 transfer.wait());
    EXPECT_FAILS(damaged, "array 'x'", transfer.wait());
    EXPECT_EQ(got, x_);
    EXPECT_NE(
        read_whole(pretend_gpu({.path = GetParam().path, .verify = Verify::no}), ns_.array("x")),
        x_);
    damage_x_at(at);
  }
  EXPECT_EQ(read_whole(reader_, ns_.array("x")), x_);
}

TEST_P(TransferTest, BothDirectionsWaitForEarlierWork) {
  Bytes buffer(x_.size());
  reader_->give([&] { buffer.assign(buffer.size(), 7); });
  prefetch(reader_, ns_.array("x"), {{0, x_.size()}}, buffer).wait();
  reader_->wait();
  EXPECT_EQ(buffer, x_);

  Transaction tx = ns_.begin();
  writer_->give([&] { buffer.assign(buffer.size(), 9); });
  offload(writer_, tx.create<std::uint8_t>("y", {x_.size()}), 0, buffer).wait();
  tx.commit();
  EXPECT_EQ(get(ns_, "y"), Bytes(x_.size(), 9));
}

TEST_P(TransferTest, WritesAnyPiecesSideBySideAndLeavesZerosBetween) {
  put(ns_, "old", random_bytes(x_.size(), 2));
  erase(ns_, "old");
  Transaction tx = ns_.begin();
  const NewArray y = tx.create<std::uint8_t>("y", {x_.size()});
  Bytes expected(x_.size());
  std::vector<Transfer> transfers;
  for (const auto [first, count] : {Range{10, 20},
                                    {30, 4066},
                                    {4096, 8192},
                                    {20'000, 1_MiB},
                                    {20'000 + 1_MiB, 1},
                                    {2_MiB, 0},
                                    {2_MiB + 1, 1_MiB + 76}}) {
    transfers.push_back(offload(writer_, y, first, std::span(x_).subspan(first, count)));
    std::copy_n(&x_[first], count, &expected[first]);
    // Closing a map sums the whole array, which the others would still be writing.
    if (write_path() == Path::mapped) transfers.back().wait();
  }
  for (Transfer& transfer : transfers) transfer.wait();
  EXPECT_EQ(transfers[0].path().path, write_path());
  tx.commit();
  EXPECT_EQ(get(medium_.open(), "y"), expected);
  EXPECT_EQ(read_whole(reader_, ns_.array("y")), expected);
  EXPECT_TRUE(ns_.check().ok());
}

TEST_P(TransferTest, APrefetchFinishesWhileAnOffloadIsHeldUpAndTheCommitWaitsForIt) {
  std::atomic<bool> released{false};
  Transaction tx = ns_.begin();
  const NewArray y = tx.create<std::uint8_t>("y", {x_.size()});
  Transfer leaving = start_writing(writer_, kByteType, y, 0, std::as_bytes(std::span(x_)),
                                   [&] { return released.load(); });
  EXPECT_EQ(read_whole(writer_, ns_.array("x")), x_);
  EXPECT_FALSE(leaving.done());
  EXPECT_FAILS(busy, "array 'y'", tx.commit());
  EXPECT_FAILS(busy, "array 'y'", y.write<std::uint8_t>(5, Bytes{1}));
  if (write_path() != Path::mapped) {
    EXPECT_FAILS(busy, "wait for that transfer", offload(writer_, y, 5, Bytes{1}));
  }
  released = true;
  leaving.wait();
  tx.commit();
  EXPECT_EQ(get(ns_, "y"), x_);
}

TEST_P(TransferTest, ATransferThatWaitsForItsStreamHoldsNoOtherUp) {
  std::atomic<bool> released{false};
  Bytes later(x_.size());
  Transfer waiting =
      start_reading(reader_, kByteType, ns_.array("x"), std::vector<Range>{{0, x_.size()}},
                    std::as_writable_bytes(std::span(later)), [&] { return released.load(); });
  EXPECT_EQ(read_whole(reader_, ns_.array("x")), x_);
  EXPECT_EQ(later, Bytes(x_.size()));
  released = true;
  waiting.wait();
  EXPECT_EQ(later, x_);
}

TEST_P(TransferTest, ARingThatWasMadeInASpentBudgetGrowsLater) {
  const auto gpu = gpu_by(Path::staged);
  auto most_of_it = gpu->host_budget().charge(8_MiB - 8_KiB, "");
  Transaction tx = ns_.begin();
  Transfer early = offload(gpu, tx.create<std::uint8_t>("y", {x_.size()}), 0, x_);
  most_of_it.reset();
  offload(gpu, tx.create<std::uint8_t>("z", {x_.size()}), 0, x_).wait();
  EXPECT_GT(gpu->host_budget().used(), 1_MiB);
  early.wait();
  EXPECT_TRUE(early.done());
  tx.commit();
  EXPECT_EQ(get(ns_, "y"), x_);
}

TEST_P(TransferTest, AnOffloadThatFailsNeverCommitsEvenIfNobodyWaits) {
  Transaction tx = ns_.begin();
  (void)start_writing(writer_, kByteType, tx.create<std::uint8_t>("y", {x_.size()}), 0,
                      std::as_bytes(std::span(x_)),
                      []() -> bool { throw Error(Errc::cuda, "a kernel failed"); });
  EXPECT_FAILS(invalid_argument, "cannot be committed", tx.commit());
}

TEST_P(TransferTest, AnOffloadThatOutlivesItsTransactionHarmsNoOtherArray) {
  std::atomic<bool> released{false};
  std::optional<Transaction> tx = ns_.begin();
  Transfer stale = start_writing(writer_, kByteType, tx->create<std::uint8_t>("y", {x_.size()}), 0,
                                 std::as_bytes(std::span(x_)), [&] { return released.load(); });
  tx.reset();
  put(ns_, "z", random_bytes(x_.size(), 3));
  released = true;
  EXPECT_FAILS(invalid_argument, "has ended", stale.wait());
  EXPECT_EQ(get(ns_, "z"), random_bytes(x_.size(), 3));
}

TEST_P(TransferTest, ACommittedArrayIsLeftAlone) {
  Transaction tx = ns_.begin();
  const NewArray y = tx.create<std::uint8_t>("y", {x_.size()});
  tx.commit();
  EXPECT_FAILS(invalid_argument, "has ended", offload(writer_, y, 0, x_));
  EXPECT_TRUE(ns_.check().ok());
}

TEST_P(TransferTest, ThreadsShareOneGpu) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      const std::vector<Range> ranges{{seed * 70'001, 500'000}, {seed, 10}};
      Bytes got(500'010);
      prefetch(reader_, ns_.array("x"), ranges, got).wait();
      EXPECT_EQ(got, gather(x_, ranges));
    });
  }
}

TEST_P(TransferTest, RefusalsNameTheirCauseAndSpoilNothing) {
  const Array x = ns_.array("x");
  Bytes small(10);
  EXPECT_FAILS(invalid_argument, "do not fit a buffer of 10",
               prefetch(reader_, x, {{0, 6}, {0, 5}}, small));
  EXPECT_FAILS(invalid_argument, "out of range", prefetch(reader_, x, {{x_.size(), 1}}, small));
  EXPECT_FAILS(invalid_argument, "out of range", prefetch(reader_, x, {{2, UINT64_MAX}}, small));
  EXPECT_FAILS(wrong_type, "not float32",
               start_reading(reader_, ElementType::of<float>(), x, {}, {}, nullptr));
  Transaction tx = ns_.begin();
  const NewArray y = tx.create<std::uint8_t>("y", {5});
  EXPECT_FAILS(invalid_argument, "out of range", offload(writer_, y, 0, small));
  EXPECT_FAILS(over_budget, "raise it",
               offload(pretend_gpu({.path = Path::staged, .host_memory = 100}), y, 0, Bytes{1}));
  offload(writer_, tx.create<std::uint8_t>("empty", {0}), 0, {}).wait();
  tx.commit();
  EXPECT_EQ(get(ns_, "y"), Bytes(5));
  EXPECT_EQ(read_whole(reader_, ns_.array("empty")), Bytes());
}

}  // namespace
}  // namespace pmgpu::test
