#include <cstring>
#include <random>

#include "base/checksum/checksum.hpp"
#include "store/format/checksum_table.hpp"
#include "support/access/host_kernels.hpp"
#include "support/base/system.hpp"
#include "support/store/crash_lab.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class BatchTest : public MediumTest {
 protected:
  BatchTest() {
    put(ns_, "x", x_);
    Transaction tx = ns_.begin();
    tx.create<std::uint8_t>("rows", {100, 50, 101}).write<std::uint8_t>(0, rows_);
    tx.commit();
  }

  void expect_the_model() {
    EXPECT_TRUE(get(ns_, "x") == x_);
    const Namespace reader = medium_.open();
    EXPECT_TRUE(get(reader, "x") == x_);
    EXPECT_TRUE(get(reader, "rows") == rows_);
    const CheckReport report = reader.check();
    EXPECT_TRUE(report.problems.empty());
    EXPECT_EQ(report.ok(), ns_.array("x").sealed());
  }

  Namespace ns_ = medium_.create();
  Bytes x_ = random_bytes(9_MiB + 24, 1);
  Bytes rows_ = random_bytes(505'000, 2);
  Bytes ignored_ = x_;
  SharedGpu gpu_ = pretend_gpu();
  HostBatch batch_{gpu_, ns_};
};
ON_ALL_MEDIA(BatchTest);

TEST_P(BatchTest, RandomBatchesMatchTheModelWhetherSealedOrEdited) {
  struct Triple {
    std::array<std::uint64_t, 3> words;
  };
  const UpdateLog elements = batch_.add("x", 3000, UpdateUnit::element, ElementType::of<Triple>());
  const UpdateLog rows = batch_.add("rows", 20, UpdateUnit::row);
  std::mt19937_64 random(3);
  const auto update = [&] {
    const std::uint64_t span = random() % 2 == 0 ? elements.units : 2000;
    for (int i = 0; i < 2999; ++i) HostBatch::set(elements, random() % span, random(), x_);
    HostBatch::set(elements, elements.units - 1, random(), x_);
    for (int i = 0; i < 20; ++i) HostBatch::set(rows, random() % 100, random(), rows_);
    EXPECT_EQ(batch_.commit(), 3020U);
    expect_the_model();
  };
  update();
  EXPECT_TRUE(ns_.array("x").sealed());
  for (const Path path : {Path::automatic, Path::staged}) {
    const auto map =
        map_edit(pretend_gpu({.path = path}), ns_.edit("x", {.first = 20'000, .count = 5_MiB}));
    update();
    EXPECT_EQ(std::memcmp(map->data(), &x_[20'000], 5_MiB), 0);
    map->close();
  }
  static_cast<void>(ns_.edit("rows", {.first = 6000, .count = 100'000}));
  update();
  EXPECT_EQ(batch_.commit(), 0U);
}

TEST_P(BatchTest, NothingIsAppliedWhenTheLogIsFullOrAnIndexIsWrong) {
  const UpdateLog rows = batch_.add("rows", 2, UpdateUnit::row);
  const UpdateLog elements = batch_.add("x", 2);
  HostBatch::set(rows, 0, 1, ignored_);
  for (const int index : {1, 2, 3}) HostBatch::set(elements, index, 1, ignored_);
  expect_the_model();
  EXPECT_FAILS(no_space, "'x' is full, with room for 2 updates of 3", batch_.commit());
  HostBatch::set(elements, 0, 1, ignored_);
  HostBatch::set(rows, 100, 1, ignored_);
  EXPECT_FAILS(invalid_argument, "'rows' has 100 rows, so index 100 is", batch_.commit());
  HostBatch::set(elements, 0, 1, ignored_);
  batch_.discard();
  HostBatch::set(elements, 9, 1, x_);
  EXPECT_EQ(batch_.commit(), 1U);
  expect_the_model();
}

TEST_P(BatchTest, OnlyTouchedBlocksAreVerifiedAndDamageStaysDamage) {
  const UpdateLog elements = batch_.add("x", 2);
  const ArrayRecord record = record_of(ns_.array("x"));
  ruin(medium_, record, 8200);
  HostBatch::set(elements, 0, 1, ignored_);
  HostBatch::set(elements, 8192, 1, ignored_);
  EXPECT_FAILS(damaged, "byte 8192", batch_.commit());
  HostBatch::set(elements, 8191, 1, x_);
  batch_.commit();
  EXPECT_FAILS(damaged, "byte 8192", get(ns_, "x"));
  ruin(medium_, record, 8200);
  expect_the_model();
}

TEST_P(BatchTest, ReadersAreProtected) {
  const UpdateLog elements = batch_.add("x", 1);
  const Namespace reader = medium_.open();
  {
    const ReadMap map(*gpu_, current_version(reader.array("x")), {0, 1}, Path::staged);
    HostBatch::set(elements, 0, 1, ignored_);
    EXPECT_FAILS(busy, "'x' is mapped", batch_.commit());
  }
  HostBatch::set(elements, 0, 1, x_);
  batch_.commit();
  EXPECT_TRUE(get(reader, "x") == x_);
  EXPECT_EQ(get(reader, "rows"), rows_);
}

TEST_P(BatchTest, MisuseIsRefusedByName) {
  EXPECT_FAILS(read_only, "Mode::write", HostBatch(gpu_, medium_.open()));
  EXPECT_FAILS(not_found, "'y'", batch_.add("y", 1));
  EXPECT_FAILS(wrong_type, "not float32",
               batch_.add("x", 1, UpdateUnit::element, ElementType::of<float>()));
  EXPECT_FAILS(invalid_argument, "1 to 2147483647", batch_.add("x", UINT64_MAX));
  EXPECT_FAILS(over_budget, "a batch of 1073741824 updates", batch_.add("x", 1_GiB));
  const UpdateLog elements = batch_.add("x", 1);
  EXPECT_FAILS(already_exists, "'x'", batch_.add("x", 1));
  put(ns_, "x", x_);
  HostBatch::set(elements, 0, 1, ignored_);
  EXPECT_FAILS(not_found, "removed or replaced", batch_.commit());
  expect_the_model();
}

TEST(BatchOnAFullDevice, IsRefusedWholeAndTheDeviceCanBeEmptied) {
  const TestMedium medium(MediumKind::block);
  Namespace ns = medium.create({.size = 1_MiB + kParityRow, .force = true});
  Bytes x(800_KiB);
  put(ns, "x", x);
  HostBatch batch(pretend_gpu(), ns);
  const UpdateLog elements = batch.add("x", 20'000);
  for (int i = 0; i < 20'000; ++i) HostBatch::set(elements, i, 1, x);
  EXPECT_FAILS(no_space, "no space left", batch.commit());
  EXPECT_EQ(get(ns, "x"), Bytes(800_KiB));
  erase(ns, "x");
}

TEST(BatchThreads, ReadsBesideThemSeeAllOrNothing) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  Bytes x(64_KiB);
  put(ns, "x", x);
  std::atomic<bool> done{false};
  const auto watch = [&](const std::function<Bytes()>& read) {
    while (!done) {
      const Bytes seen = read();
      ASSERT_EQ(seen.front(), seen.back());
    }
  };
  const std::jthread own(watch, [&] { return get(ns, "x"); });
  const std::jthread other(watch, [&] { return get(medium.open(), "x"); });
  const std::jthread committer([&] {
    while (!done) put(ns, "y", Bytes(5000));
  });
  HostBatch batch(pretend_gpu(), ns);
  const UpdateLog elements = batch.add("x", 2);
  for (int seed = 0; seed < 300; ++seed) {
    for (const std::uint64_t index : {std::uint64_t{0}, x.size() - 1})
      HostBatch::set(elements, index, seed, x);
    EXPECT_NO_THROW(batch.commit());
  }
  done = true;
  EXPECT_EQ(get(ns, "x"), x);
}

TEST(BatchThreads, AWriteToTheSameBlockIsKept) {
  const TestMedium medium(MediumKind::block);
  Namespace ns = medium.create();
  Bytes x(4096);
  put(ns, "x", x);
  Edit edit = ns.edit("x");
  std::atomic<bool> done{false};
  std::jthread batches([&] {
    HostBatch batch(pretend_gpu(), ns);
    const UpdateLog elements = batch.add("x", 1);
    for (int seed = 0; !done; ++seed) {
      HostBatch::set(elements, 0, seed, x);
      batch.commit();
    }
  });
  for (std::uint64_t i = 1; i < 4096; ++i) {
    edit.write<std::uint8_t>(i, Bytes{1});
    std::this_thread::sleep_for(std::chrono::microseconds(10));
  }
  done = true;
  batches.join();
  edit.close();
  std::fill(x.begin() + 1, x.end(), 1);
  EXPECT_TRUE(get(ns, "x") == x);
}

/// A batch on "x" whose writer failed right after committing its log.
class PendingLog : public testing::Test {
 protected:
  explicit PendingLog(const ElementType& unit = kByteType, std::uint64_t index = 5) {
    DurableState durable;
    medium_.create({.parity = false});  // the tests know where the sections lie
    Namespace ns =
        wrap(Store::open(std::make_unique<PowerLossMedium>(medium_.raw(), durable), Mode::write));
    put(ns, "x", x_);
    put(ns, "other", Bytes(10, 1));
    HostBatch batch(pretend_gpu(), ns);
    HostBatch::set(batch.add("x", 1, UpdateUnit::element, unit), index, 1, x_);
    durable.at_sync = [&, syncs = 0](const Image&) mutable {
      if (++syncs == 3) durable.fail_writes = Errc::io;
    };
    EXPECT_FAILS(io, "injected", batch.commit());
    EXPECT_EQ(get(ns, "x"), x_);
    EXPECT_FAILS(read_only, "injected", ns.begin());
    log_offset_ = store_of(ns)->catalog()->redo_log.value_or(ArrayRecord{}).data_offset;
  }

  TestMedium medium_{MediumKind::memory};
  Bytes x_ = Bytes(9000);
  std::uint64_t log_offset_ = 0;
};

TEST_F(PendingLog, AReaderSeesItAppliedAndAWriterFinishesIt) {
  const std::string before = read_file(medium_.path());
  const Namespace reader = medium_.open();
  EXPECT_EQ(get(reader, "x"), x_);
  EXPECT_EQ(get(reader, "other"), Bytes(10, 1));
  EXPECT_TRUE(reader.check().ok() && reader.check().unsealed.empty());
  EXPECT_TRUE(read_file(medium_.path()) == before);
  EXPECT_EQ(get(medium_.open(Mode::write), "x"), x_);
  EXPECT_TRUE(medium_.open().array("x").sealed());
  EXPECT_EQ(get(reader, "x"), x_);
}

TEST_F(PendingLog, DamageToItIsDamageToItsArraysAlone) {
  medium_.flip(log_offset_ + 40);
  EXPECT_EQ(medium_.open().check().damaged, std::vector<std::string>{"x"});
  Namespace ns = medium_.open(Mode::write);
  EXPECT_EQ(ns.info().warnings.size(), 1U);
  EXPECT_EQ(ns.check().damaged, std::vector<std::string>{"x"});
  EXPECT_FAILS(damaged, "half of a batch", get(ns, "x"));
  EXPECT_FAILS(damaged, "half of a batch", ns.edit("x"));
  Bytes salvaged(9000);
  ns.array("x").read<std::uint8_t>(0, salvaged, Verify::no);
  EXPECT_FAILS(damaged, "half of a batch", ns.edit("x", {.count = 1, .verify = Verify::no}));
  ns.edit("x", {.verify = Verify::no}).close();
  EXPECT_EQ(get(ns, "x"), salvaged);
  EXPECT_TRUE(ns.check().ok());
}

/// Its second block holds only values, which are not read before the array is.
class LongPendingLog : public PendingLog {
 protected:
  LongPendingLog() : PendingLog(ElementType::of<std::array<std::uint8_t, 9000>>(), 0) {}
};

TEST_F(LongPendingLog, DamageToItsValuesNamesTheArrayThatIsRead) {
  medium_.flip(log_offset_ + kBlockBytes);
  const Namespace reader = medium_.open();
  EXPECT_FAILS(damaged, "array 'x', from byte 0: array 'redo log' in", get(reader, "x"));
  const CheckReport report = reader.check();
  EXPECT_EQ(report.damaged, std::vector<std::string>{"x"});
  ASSERT_EQ(report.problems.size(), 2U);
  EXPECT_TRUE(report.problems[0].starts_with("array 'redo log' in")) << report.problems[0];
}

TEST_F(PendingLog, AMalformedOneWithGoodChecksumsTouchesNoOtherArray) {
  const std::string image = read_file(medium_.path());
  // The header, index and value of the first section, and the header and index of the second.
  for (std::uint64_t word = 0; word < 11; ++word) {
    for (const std::uint64_t value :
         {0_KiB, 1_KiB / 512, 9_KiB, 1_GiB, UINT64_MAX / 8, UINT64_MAX}) {
      medium_.overwrite(0, std::as_bytes(std::span(image)));
      const auto raw = medium_.raw();
      const StoredState state = read_stored_state(*raw);
      const ArrayRecord log = state.catalog.redo_log.value_or(ArrayRecord{});
      raw->write(log.data_offset + (word * 8), std::as_bytes(std::span(&value, 1)));
      std::vector<std::byte> bytes(log.bytes);
      raw->read(log.data_offset, bytes);
      std::vector<std::uint32_t> sums(log.blocks());
      checksum_blocks(bytes, sums);
      ChecksumTable(*raw, state.superblock.uuid, log).write(sums);

      const Namespace ns = medium_.open(Mode::write);
      EXPECT_FALSE(store_of(ns)->catalog()->redo_log);
      EXPECT_EQ(get(ns, "other"), Bytes(10, 1));
      if (value >= 9_KiB && word != 5 && word != 0 && word != 6) {
        EXPECT_FAILS(damaged, "half of a batch", get(ns, "x")) << word << ' ' << value;
      }
    }
  }
}

TEST_F(PendingLog, ASectorThatCannotBeReadDoesNotLockTheWriterOut) {
  EXPECT_TRUE(in_child([&] {
    fail_io_between(log_offset_, log_offset_ + kBlockBytes);
    Namespace ns = medium_.open(Mode::write);
    EXPECT_EQ(ns.info().warnings.size(), 1U);
    EXPECT_FAILS(io, "check --repair", get(ns, "x"));
    put(ns, "y", Bytes(9000));
    HostBatch batch(pretend_gpu(), ns);
    HostBatch::set(batch.add("y", 1), 0, 1, x_);
    EXPECT_FAILS(busy, "an earlier batch", batch.commit());
    EXPECT_EQ(ns.check({.repair = true}).damaged, std::vector<std::string>{"x"});
    erase(ns, "x");
  }));
  EXPECT_TRUE(medium_.open().check().ok());
}

}  // namespace
}  // namespace pmgpu::test
