#include <cstring>
#include <random>

#include "base/threads/parallel.hpp"
#include "store/commit/changes.hpp"
#include "support/access/host_kernels.hpp"
#include "support/base/system.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class ArrayWritesTest : public MediumTest {
 protected:
  /// Three pages of checksums, and a last block that is not whole.
  static constexpr std::uint64_t kBytes = 8_MiB + 77;

  ArrayWritesTest() { put(ns_, "x", x_); }

  void write_at_random(Transaction& tx) {
    const std::uint64_t count = 1 + (random_() % (random_() % 8 == 0 ? 1500_KiB : 9000));
    const std::uint64_t first = random_() % 4 == 0 ? kBytes - count : near_a_boundary(count);
    const Bytes bytes = random_bytes(count, random_());
    tx.write<std::uint8_t>("x", first, bytes);
    std::copy(bytes.begin(), bytes.end(), &x_[first]);
  }

  void scatter_at_random(Transaction& tx) {
    const std::uint64_t unit = std::array{1, 7, 64, 5000}[random_() % 4];
    std::vector<std::uint64_t> indices(1 + (random_() % 60) +
                                       (random_() % 3 == 0 && unit < 5000 ? 4100 : 0));
    for (std::uint64_t& index : indices) index = near_a_boundary(unit) / unit;
    indices.push_back(indices.back());
    std::sort(indices.begin(), indices.end());
    const Bytes values = random_bytes(indices.size() * unit, random_());
    changes_of(tx).scatter("x", {unit, indices, reinterpret_cast<const std::byte*>(values.data())});
    for (std::size_t i = 0; i < indices.size(); ++i)
      std::copy_n(&values[i * unit], unit, &x_[indices[i] * unit]);
  }

  /// Half of the places lie around the first border between table pages.
  std::uint64_t near_a_boundary(std::uint64_t count) {
    return random_() % 2 == 0 ? random_() % (kBytes - count + 1)
                              : ArrayLog::kRegionBytes - (random_() % (count + 200));
  }

  static Bytes uncommitted(const Transaction& tx, std::string_view name, std::uint64_t bytes) {
    Bytes seen(bytes);
    tx.read<std::uint8_t>(name, 0, seen);
    return seen;
  }

  Namespace ns_ = medium_.create();
  Bytes x_ = random_bytes(kBytes, 1);
  std::mt19937_64 random_{5};
};
ON_ALL_MEDIA(ArrayWritesTest);

TEST_P(ArrayWritesTest, RandomTransactionsMatchTheModelWhetherSealedOrEdited) {
  for (int round = 0; round < 4; ++round) {
    std::unique_ptr<EditedMap> map;
    if (round >= 2) {
      map = map_edit(pretend_gpu({.path = round == 2 ? Path::automatic : Path::staged}),
                     ns_.edit("x", {.first = 20'000, .count = 5_MiB}));
    }
    const Bytes before = x_;
    Transaction tx = ns_.begin();
    for (int i = 0; i < 24; ++i) random_() % 2 == 0 ? write_at_random(tx) : scatter_at_random(tx);
    EXPECT_TRUE(uncommitted(tx, "x", kBytes) == x_);
    EXPECT_TRUE(get(ns_, "x") == before);
    tx.commit();
    if (map) {
      EXPECT_EQ(std::memcmp(map->data(), &x_[20'000], 5_MiB), 0);
      map->close();
    }
    EXPECT_TRUE(get(medium_.open(), "x") == x_);
    EXPECT_TRUE(ns_.check().ok());
  }
}

TEST_P(ArrayWritesTest, TheyGoToTheArrayThatHasTheNameAndEndWithTheTransaction) {
  const std::uint64_t used = ns_.info().used;
  ns_.begin().write<std::uint8_t>("x", 0, Bytes(3_MiB));
  EXPECT_TRUE(get(ns_, "x") == x_);
  EXPECT_EQ(ns_.info().used, used);

  const Array old = ns_.array("x");
  Transaction tx = ns_.begin();
  tx.write<std::uint8_t>("x", 0, Bytes(10));
  tx.remove("x");
  EXPECT_FAILS(not_found, "'x'", tx.write<std::uint8_t>("x", 0, Bytes(1)));
  tx.create<std::uint8_t>("x", {3});
  tx.write<std::uint8_t>("x", 1, Bytes{5});
  EXPECT_EQ(uncommitted(tx, "x", 3), (Bytes{0, 5, 0}));
  EXPECT_FAILS(invalid_argument, "out of range", tx.write<std::uint8_t>("x", 3, Bytes(1)));
  EXPECT_FAILS(wrong_type, "not float32", tx.write<float>("x", 0, std::vector<float>(1)));
  tx.create_group("g", "graph", 1);
  EXPECT_FAILS(wrong_type, "'g' is a graph", tx.write<std::uint8_t>("g", 0, Bytes(1)));
  tx.commit();
  EXPECT_EQ(get(ns_, "x"), (Bytes{0, 5, 0}));
  EXPECT_TRUE(old.to_vector<std::uint8_t>() == x_);
}

TEST_P(ArrayWritesTest, DamageStaysUnlessAllOfItsBlockIsWritten) {
  ruin(medium_, record_of(ns_.array("x")), 8200);
  EXPECT_FAILS(damaged, "byte 8192", write_to(ns_, "x", 0, Bytes(8192 + 4095)));
  write_to(ns_, "x", 8000, Bytes(192));
  EXPECT_FAILS(damaged, "byte 8192", get(ns_, "x"));
  write_to(ns_, "x", 8192, Bytes(4096));
  std::fill_n(&x_[8000], 192 + 4096, 0);
  EXPECT_TRUE(get(ns_, "x") == x_);
}

TEST(ArrayWrites, AFullDeviceRefusesThemWhole) {
  const TestMedium medium(MediumKind::block);
  Namespace ns = medium.create({.size = 4_MiB + (2 * kParityRow), .force = true});
  put(ns, "x", Bytes(3_MiB));
  for (const std::uint64_t bytes : {900_KiB, 3_MiB})
    EXPECT_FAILS(no_space, "no space left", write_to(ns, "x", 0, Bytes(bytes, 1)));
  EXPECT_TRUE(get(ns, "x") == Bytes(3_MiB));
  write_to(ns, "x", 0, Bytes(500_KiB, 1));
  erase(ns, "x");
}

TEST(ArrayWrites, MemoryDoesNotGrowWithThem) {
  const TestMedium medium(MediumKind::file);
  Namespace ns = medium.create();
  Transaction tx = ns.begin();
  tx.create<std::uint8_t>("x", {256_MiB});
  tx.commit();
  const Bytes piece(4_MiB, 1);
  const std::uint64_t peak = peak_memory_of([&] {
    tx = ns.begin();
    for (std::uint64_t at = 1; at < 250_MiB; at += 4_MiB) tx.write<std::uint8_t>("x", at, piece);
    tx.commit();
  });
  EXPECT_LT(peak, 32_MiB + (thread_count() * 10_MiB) + kSanitizerMemory);
  EXPECT_TRUE(ns.check().ok());
}

}  // namespace
}  // namespace pmgpu::test
