#include <random>

#include "store/parity/repairs.hpp"
#include "support/access/host_kernels.hpp"
#include "support/store/devices.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

using Names = std::vector<std::string>;

class MendingTest : public MediumTest {
 protected:
  MendingTest() {
    put(ns_, "x", x_);
    record_ = record_of(ns_.array("x"));
  }
  void damage(Extent run) const { invert(store_of(ns_)->medium_at(run.offset), run); }
  [[nodiscard]] Bytes stored(Extent run) const {
    Bytes bytes(run.bytes);
    medium_.raw(Mode::read)->read(run.offset, std::as_writable_bytes(std::span(bytes)));
    return bytes;
  }

  Namespace ns_ = medium_.create();
  Bytes x_ = random_bytes(1_MiB + 77, 1);
  ArrayRecord record_;
};
ON_ALL_MEDIA(MendingTest);

TEST_P(MendingTest, AnyOneRunReadsRightAndIsRepairedToTheBit) {
  std::mt19937_64 random(2);
  const Extent place = record_.place();
  const Bytes before = stored(place);
  for (int round = 0; round < 24; ++round) {
    const std::uint64_t bytes =
        round % 3 == 0 ? 256_KiB : 1 + (random() % (round % 3 == 1 ? 100 : 256_KiB));
    const Extent run = place.overlap({place.offset + (random() % place.bytes), bytes});
    damage(run);
    const Bytes damaged = stored(place);
    const Namespace reader = medium_.open();
    ASSERT_EQ(get(reader, "x"), x_) << run.offset;
    ASSERT_EQ(reader.check().damaged, Names{});
    ASSERT_EQ(stored(place), damaged);
    ASSERT_TRUE(ns_.check({.repair = true}).ok());
    // What follows the array in its last block is nobody's.
    damage(run.overlap(
        {record_.data_offset + record_.bytes, record_.all_blocks().bytes - record_.bytes}));
    ASSERT_EQ(stored(place), before) << run.offset;
  }
}

TEST_P(MendingTest, TwoRunsGiveTheRightBytesOrDamagedAndARepairMakesNothingWorse) {
  std::mt19937_64 random(3);
  int lost = 0;
  for (int round = 0; round < 20; ++round) {
    const Bytes bytes = self_checked_blocks(256, round);
    put(ns_, "x", bytes);
    const Extent place = record_of(ns_.array("x")).place();
    for (int runs = 0; runs < 2; ++runs)
      damage(place.overlap({place.offset + (random() % place.bytes), 1 + (random() % 200_KiB)}));
    const auto readable_blocks = [&] {
      std::vector<bool> all;
      const Array array = medium_.open().array("x");
      for (std::uint64_t at = 0; at < bytes.size(); at += kBlockBytes) {
        Bytes block(kBlockBytes);
        all.push_back(!fails(Errc::damaged, "", [&] { array.read<std::uint8_t>(at, block); }));
        EXPECT_TRUE(!all.back() || std::equal(block.begin(), block.end(), &bytes[at]));
      }
      return all;
    };
    const std::vector<bool> before = readable_blocks();
    const bool is_whole = std::ranges::count(before, false) == 0;
    EXPECT_EQ(ns_.check({.repair = true}).ok(), is_whole);
    EXPECT_EQ(readable_blocks(), before);
    lost += is_whole ? 0 : 1;
  }
  EXPECT_GT(lost, 0);
  EXPECT_LT(lost, 20);
}

TEST_P(MendingTest, ZerosNeverPassForBlocksThatHaveOneChecksum) {
  const auto zero = [&](std::uint64_t offset) {
    store_of(ns_)->medium_at(0).write(offset, Page{});
  };
  for (const bool is_parity : {true, false}) {
    put(ns_, "x", self_checked_blocks(4 * ParityLayout::kWidth, 1));
    const ArrayRecord x = record_of(ns_.array("x"));
    if (is_parity) {
      zero(x.parity().offset + (ParityLayout(x).parity_at(0) * kBlockBytes));
    } else {
      for (const std::uint64_t row : {1, 2}) zero(x.data_offset + (row * kParityRow));
    }
    EXPECT_FALSE(ns_.check().ok());
    zero(x.data_offset);
    Bytes first(1);
    EXPECT_FAILS(damaged, "at byte 0", ns_.array("x").read<std::uint8_t>(0, first));
  }
}

TEST_P(MendingTest, AReaderCountsAndTellsOnceAndAWriterHealsForGood) {
  static_cast<void>(take_repair_notices());
  damage({record_.data_offset + 4000, 200});
  const Namespace reader = medium_.open();
  for (int reads = 0; reads < 2; ++reads) EXPECT_EQ(get(reader, "x"), x_);
  EXPECT_EQ(reader.info().repaired_blocks, 2U);
  EXPECT_TRUE(take_repair_notices().at(0).starts_with("rebuilt 2 damaged blocks of array 'x'"));
  EXPECT_EQ(take_repair_notices(), Names{});
  EXPECT_EQ(reader.check().problems, Names{"array 'x' has 2 damaged blocks, which can be rebuilt"});
  EXPECT_EQ(medium_.open().info().repaired_blocks, 0U);

  EXPECT_EQ(get(ns_, "x"), x_);
  EXPECT_TRUE(medium_.open().check().ok());
  EXPECT_EQ(ns_.info().repaired_blocks, 2U);
  EXPECT_EQ(medium_.open().info().devices.at(0).repaired_blocks, 2U);
}

TEST_P(MendingTest, EveryChangeHealsWhatItBuildsOn) {
  const auto batch = [&] {
    HostBatch updates(pretend_gpu(), ns_);
    HostBatch::set(updates.add("x", 1), 5000, 7, x_);
    updates.commit();
  };
  const auto edit = [&] {
    Edit opened = ns_.edit("x", {.first = 5000, .count = 1});
    opened.write<std::uint8_t>(0, Bytes{++x_[5000]});
    opened.close();
  };
  const auto write = [&] { write_to(ns_, "x", 5000, {++x_[5000]}); };
  const std::uint64_t parity =
      record_.parity().offset + (ParityLayout(record_).parity_at(5000) * kBlockBytes);
  for (const auto& change : std::vector<std::function<void()>>{batch, edit, write}) {
    // The very byte that changes, one beside it, and their parity.
    for (const std::uint64_t offset :
         {record_.data_offset + 5000, record_.data_offset + 5001, parity}) {
      medium_.flip(offset);
      change();
      EXPECT_TRUE(medium_.open().check().ok());
      EXPECT_EQ(get(ns_, "x"), x_);
    }
  }
  // An edit takes the parity of its whole column out of use.
  medium_.flip(record_.data_offset + 5000 + kParityRow);
  edit();
  EXPECT_TRUE(medium_.open().check().ok());
}

TEST_P(MendingTest, OverwritingALostBlockRestoresItsParity) {
  ruin(medium_, record_, 5000);
  EXPECT_FAILS(damaged, "the block at byte 4096", write_to(ns_, "x", 5000, {1}));
  write_to(ns_, "x", 4096, {&x_[4096], &x_[8192]});
  EXPECT_TRUE(has_exact_parity(ns_.array("x")));
  EXPECT_EQ(get(ns_, "x"), x_);
}

TEST_P(MendingTest, ParityThatCoversAnOpenEditIsNotUsed) {
  put(ns_, "x", self_checked_blocks(200, 1));
  Edit edit = ns_.edit("x", {.count = kBlockBytes});
  edit.write<std::uint8_t>(0, self_checked_blocks(1, 2));
  edit.persist();
  const Array array = ns_.array("x");
  Bytes block(kBlockBytes);
  medium_.flip(record_of(array).data_offset + kParityRow + kBlockBytes);
  array.read<std::uint8_t>(kParityRow + kBlockBytes, block);
  medium_.flip(record_of(array).data_offset + kParityRow);
  EXPECT_FAILS(damaged, "fails its checksum", array.read<std::uint8_t>(kParityRow, block));
}

TEST_P(MendingTest, SnapshotsAndOlderHandlesAreMendedAfterAppendsAndWrites) {
  Bytes now = self_checked_blocks(140, 1);
  put(ns_, "x", {now.begin(), now.end() - kBlockBytes});
  append_to(ns_, "x", {now.end() - kBlockBytes, now.end()});
  const Bytes then = now;
  ns_.snapshot("then");
  const Array older = medium_.open().array("x");
  const Bytes rows = self_checked_blocks(66, 2);
  append_to(ns_, "x", rows);
  append_to(ns_, "x", Bytes(7, 1));
  const std::uint64_t start = record_of(ns_.array("x")).data_offset;
  ASSERT_EQ(start, record_of(older).data_offset);
  damage({start + 100, 256_KiB});
  EXPECT_EQ(older.to_vector<std::uint8_t>(), then);

  write_to(ns_, "x", 2 * kParityRow, self_checked_blocks(3, 3));
  const auto past = store_of(medium_.open());
  past->show_snapshot("then");
  EXPECT_EQ(get(wrap(past), "x"), then);
  EXPECT_TRUE(ns_.check({.repair = true}).ok());

  for (const auto& [key, saved] : store_of(ns_)->catalog()->snapshots.saved()) {
    damage({saved->place.offset + 9, 1});
    EXPECT_EQ(get(wrap(past), "x"), then);
    EXPECT_FALSE(medium_.open().check().ok());
    EXPECT_TRUE(ns_.check({.repair = true}).ok());
    EXPECT_TRUE(medium_.open().check().ok());
  }
  ns_.restore("then");
  EXPECT_TRUE(has_exact_parity(ns_.array("x")));
}

TEST_P(MendingTest, SmallArraysHaveATwin) {
  Transaction tx = ns_.begin();
  for (const char* const name : {"a", "b"})
    tx.create<std::uint8_t>(name, {300}).write<std::uint8_t>(0, Bytes(300, *name));
  tx.commit();
  const Extent place = record_of(ns_.array("a")).place();
  for (const std::uint64_t block : {place.offset, place.offset + kBlockBytes}) {
    damage({block, kBlockBytes});
    EXPECT_EQ(get(medium_.open(), "b"), Bytes(300, 'b'));
    EXPECT_EQ(ns_.check({.repair = true}).repaired.size(), 2U);
    EXPECT_TRUE(medium_.open().check().ok());
  }
  damage({place.offset, kBlockBytes});
  write_to(ns_, "a", 0, {'a'});
  EXPECT_EQ(get(ns_, "a"), Bytes(300, 'a'));
}

TEST(WithoutParity, TheChoiceLastsAndDamageIsOnlyFound) {
  const TestMedium medium(MediumKind::file);
  medium.create({.parity = false});
  Namespace ns = medium.open(Mode::write);
  put(ns, "x", random_bytes(9000, 1));
  const CheckReport report = ns.check({.repair = true});
  EXPECT_TRUE(report.repaired.empty() && report.warnings.empty());
  EXPECT_FALSE(ns.info().parity);
  EXPECT_EQ(record_of(ns.array("x")).stored_bytes(), 5 * kBlockBytes);
  medium.flip(record_of(ns.array("x")).data_offset);
  EXPECT_FAILS(damaged, "fails its checksum", get(ns, "x"));
}

using MendingFromCopies = DevicesTest;

TEST_F(MendingFromCopies, ADetachKeepsTheParityOfASnapshotFromBeforeAnAppend) {
  put(ns_, "x", {});
  append_to(ns_, "x", random_bytes(1_MiB, 1));
  ns_.snapshot("then");
  append_to(ns_, "x", random_bytes(5000, 2));
  ns_.attach(b_);
  ns_.detach(a_);
  EXPECT_TRUE(has_exact_parity(Namespace::open_snapshot(b_, "then").array("x")));
}

TEST_F(MendingFromCopies, AnotherDeviceMendsWhatParityCannot) {
  x_ = random_bytes(2_MiB, 1);
  make_mirror();
  const ArrayRecord record = record_of(ns_.array("x"));
  for (const unsigned device : record.devices()) {
    const std::uint64_t start = record.data_offset_on(device) + (device * 1_MiB);
    invert(store_of(ns_)->medium_at(start), {start, 1_MiB});
  }
  EXPECT_EQ(get(Namespace::open(a_), "x"), x_);
  EXPECT_TRUE(ns_.check({.repair = true}).ok());
  for (const NamespaceDevice& device : ns_.info().devices) EXPECT_EQ(device.repaired_blocks, 256U);
  EXPECT_EQ(contents_without(a_, b_).at("x"), x_);
  EXPECT_TRUE(has_exact_parity(ns_.array("x")));
}

}  // namespace
}  // namespace pmgpu::test
