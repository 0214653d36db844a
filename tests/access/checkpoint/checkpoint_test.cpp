#include <numeric>
#include <random>
#include <set>

#include "support/access/host_kernels.hpp"
#include "support/store/crash_lab.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class CheckpointTest : public MediumTest {
 protected:
  static constexpr std::uint64_t kAll = (11 * kChunkBytes) + (3 * kBlockBytes);

  /// As a new process would.
  HostCheckpoint& start_over(const AccessOptions& options = {}) {
    checkpoint_.reset();
    checkpoint_ = std::make_unique<HostCheckpoint>(pretend_gpu(options), ns_, "c");
    checkpoint_->add("large", large_);
    checkpoint_->add("odd", std::span(odd_).subspan(1));
    checkpoint_->add("empty", {});
    return *checkpoint_;
  }

  void expect_saved(std::uint64_t step) {
    const Namespace reader = medium_.open();
    const Group group = reader.group("c");
    EXPECT_EQ(group.kind(), "checkpoint");
    EXPECT_EQ(group.attributes().at("step"), std::to_string(step));
    EXPECT_EQ(group.members(), (std::vector<std::string>{"empty", "large", "odd"}));
    EXPECT_TRUE(group.array("large").to_vector<std::uint8_t>() == large_);
    EXPECT_TRUE(group.array("odd").to_vector<std::uint8_t>() ==
                Bytes(odd_.begin() + 1, odd_.end()));
    EXPECT_TRUE(reader.check().ok());
  }

  static void save_twice(HostCheckpoint& checkpoint) {
    EXPECT_EQ(checkpoint.save(1), kAll);
    EXPECT_EQ(checkpoint.save(2), kAll);
  }

  Namespace ns_ = medium_.create();
  Bytes large_ = random_bytes(10 * kChunkBytes, 1);
  Bytes odd_ = random_bytes(kChunkBytes + 9001, 2);
  std::unique_ptr<HostCheckpoint> checkpoint_;
};
ON_ALL_MEDIA(CheckpointTest);

TEST_P(CheckpointTest, OnlyWhatDiffersFromTwoSavesAgoMoves) {
  HostCheckpoint& checkpoint = start_over();
  save_twice(checkpoint);
  const std::uint64_t size = ns_.info().size;
  large_[3 * kChunkBytes] ^= 1;
  EXPECT_EQ(checkpoint.save(3), kChunkBytes);
  expect_saved(3);
  // A change that is undone is still a change against the other place.
  large_[3 * kChunkBytes] ^= 1;
  odd_.back() ^= 1;
  EXPECT_EQ(checkpoint.save(4), 3 * kBlockBytes);
  EXPECT_EQ(start_over().save(5), kChunkBytes + (3 * kBlockBytes));
  expect_saved(5);
  EXPECT_EQ(start_over().save(UINT64_MAX), 0U);
  expect_saved(UINT64_MAX);
  EXPECT_LE(ns_.info().size, size + 64_KiB);
}

TEST_P(CheckpointTest, RandomChangesAreAllFoundWithinASmallBudget) {
  std::mt19937_64 random(5);
  for (std::uint64_t step = 0; step < 12; ++step) {
    if (step % 5 == 0)
      start_over({.path = Path::staged, .host_memory = step == 0 ? 100_KiB : 600_KiB});
    for (std::uint64_t i = 0; i < step; ++i)
      std::swap(large_[random() % large_.size()], odd_[random() % odd_.size()]);
    checkpoint_->save(step);
    expect_saved(step);
  }
}

TEST_P(CheckpointTest, ItIsRestoredFromAReadOnlyHandle) {
  EXPECT_EQ(start_over().restore(), std::nullopt);
  checkpoint_->start(7);
  checkpoint_.reset();
  Bytes restored(large_.size());
  HostCheckpoint reader(pretend_gpu({.path = Path::staged}), medium_.open(), "c");
  reader.add("large", restored);
  EXPECT_EQ(reader.restore(), 7U);
  EXPECT_TRUE(restored == large_);
  EXPECT_FAILS(read_only, "Mode::write", reader.save(8));
  reader.add("odd", restored);
  EXPECT_FAILS(wrong_type, "'odd' as uint8 [74536], not as uint8 [655360]", reader.restore());
}

TEST_P(CheckpointTest, APlaceThatIsStillReadIsLeftAlone) {
  HostCheckpoint& checkpoint = start_over();
  save_twice(checkpoint);
  for (const bool by_the_writer : {false, true}) {
    const Bytes old = large_;
    const Array held =
        by_the_writer ? ns_.group("c").array("large") : medium_.open().group("c").array("large");
    large_[0] ^= 1;
    EXPECT_EQ(checkpoint.save(3), kChunkBytes);
    EXPECT_EQ(checkpoint.save(4), kAll);
    EXPECT_TRUE(held.to_vector<std::uint8_t>() == old);
    expect_saved(4);
  }
}

TEST_P(CheckpointTest, AFailedSaveLeavesTheLastOneAndIsToldOnce) {
  HostCheckpoint& checkpoint = start_over();
  save_twice(checkpoint);
  large_[0] ^= 1;
  checkpoint.kernels_fail = true;
  checkpoint.start(3);
  checkpoint.kernels_fail = false;
  EXPECT_FAILS(cuda, "the kernel failed", checkpoint.start(4));
  large_[0] ^= 1;
  expect_saved(2);
  EXPECT_EQ(checkpoint.save(5), kAll);
  expect_saved(5);
}

TEST_P(CheckpointTest, DamageIsNotCarriedOn) {
  HostCheckpoint& checkpoint = start_over({.path = Path::staged});
  const auto damage = [&] { ruin(medium_, record_of(ns_.group("c").array("large"))); };
  save_twice(checkpoint);
  damage();
  EXPECT_FAILS(damaged, "'c/large'", checkpoint.restore());
  EXPECT_EQ(checkpoint.save(1), kAll);
  EXPECT_EQ(checkpoint.save(2), 0U);
  expect_saved(2);

  damage();
  EXPECT_EQ(checkpoint.save(3), 0U);
  EXPECT_TRUE(ns_.check().damaged.empty());
  EXPECT_FALSE(ns_.check().ok());
  EXPECT_EQ(ns_.check({.repair = true}).repaired.size(), 1U);
  save_twice(checkpoint);
  EXPECT_EQ(checkpoint.save(3, true), kAll);
  expect_saved(3);
}

TEST_P(CheckpointTest, TransactionsRunBesideIt) {
  HostCheckpoint& checkpoint = start_over();
  save_twice(checkpoint);
  Transaction tx = ns_.begin();
  tx.rename("c", "best");
  EXPECT_EQ(checkpoint.save(3), 0U);
  tx.commit();
  for (std::uint64_t step = 4; step < 10; ++step) {
    checkpoint.start(step);
    put(ns_, "x", Bytes(step));
  }
  checkpoint.state().wait();
  expect_saved(9);
  EXPECT_EQ(ns_.group("best").attributes().at("step"), "3");
  erase(ns_, "c");
  erase(ns_, "best");
  EXPECT_LT(ns_.info().used, kSmallestNamespace);
}

TEST_P(CheckpointTest, MisuseIsRefusedByName) {
  put(ns_, "x", Bytes(1));
  EXPECT_FAILS(wrong_type, "'x' is of kind 'array'", HostCheckpoint(pretend_gpu(), ns_, "x"));
  EXPECT_FAILS(invalid_argument, "valid name", HostCheckpoint(pretend_gpu(), ns_, ""));
  HostCheckpoint& checkpoint = start_over();
  EXPECT_FAILS(already_exists, "'c/odd'", checkpoint.add("odd", large_));
  EXPECT_FAILS(
      invalid_argument, "shape of 'c/y'",
      checkpoint.state().add("y", kByteType, std::as_writable_bytes(std::span(odd_)), Shape{3, 3}));
  save_twice(checkpoint);
  checkpoint.add("more", large_);
  EXPECT_FAILS(not_found, "no buffer 'more'", checkpoint.restore());
  EXPECT_EQ(checkpoint.save(3), kAll + large_.size());
}

TEST(CheckpointOnAFullDevice, TheLastOneStands) {
  const TestMedium medium(MediumKind::devdax);
  const Namespace ns = medium.create({.size = 2_MiB, .force = true});
  Bytes buffer = random_bytes(1_MiB, 1);
  HostCheckpoint checkpoint(pretend_gpu(), ns, "c");
  checkpoint.add("buffer", buffer);
  checkpoint.save(1);
  EXPECT_FAILS(no_space, "no space left", checkpoint.save(2));
  EXPECT_EQ(checkpoint.restore(), 1U);
}

TEST(DigestTest, EverySingleBitAndEverySwapChangesBothHalves) {
  const lanes::LaneKey key = lanes::make_key(1);
  std::array<std::uint32_t, 1024> words{};
  std::set<std::uint64_t> halves;
  const auto is_new = [&](std::uint64_t block = 0) {
    const Digest digest =
        digest_block(key, reinterpret_cast<const std::byte*>(words.data()), block);
    return halves.insert(digest.low).second && halves.insert(digest.high).second;
  };
  EXPECT_TRUE(is_new() && is_new(1));
  for (std::uint32_t& word : words) {
    for (word = 1; word != 0; word <<= 1U) ASSERT_TRUE(is_new());
  }
  std::iota(words.begin(), words.end(), 0);
  for (std::size_t i = 1; i < words.size(); ++i) {
    std::swap(words[0], words[i]);
    ASSERT_TRUE(is_new());
  }
}

}  // namespace
}  // namespace pmgpu::test
