#include <fmt/format.h>

#include "store/media.hpp"
#include "support/store/crash_lab.hpp"

namespace pmgpu::test {
namespace {

void add_empty_arrays(Namespace& ns, int first, int count) {
  Transaction tx = ns.begin();
  for (int i = first; i < first + count; ++i) tx.create<float>(fmt::format("empty/{}", i), {0});
  tx.commit();
}

/// Of a thousand puts, into a namespace of so many objects.
std::uint64_t bytes_written_beside(int objects) {
  CrashLab lab;
  Namespace ns = lab.open_writer();
  add_empty_arrays(ns, 0, objects);
  const std::uint64_t before = lab.durable.bytes_written;
  for (int i = 0; i < 1000; ++i) put(ns, "x", {1});
  return lab.durable.bytes_written - before;
}

TEST(CatalogLog, ACommitWritesNoMoreBesideManyObjects) {
  EXPECT_LT(bytes_written_beside(20'000), bytes_written_beside(10) * 21 / 20);
}

class CatalogLogTest : public testing::Test {
 protected:
  [[nodiscard]] Superblock superblock() const { return store_of(ns_)->reread().superblock; }

  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
};

TEST_F(CatalogLogTest, ItDoesNotGrowWithWhatHasBeenRemoved) {
  add_empty_arrays(ns_, 0, 300);
  const std::uint64_t capacity = superblock().catalog_capacity;
  for (int i = 0; i < 3000; ++i) {
    erase(ns_, fmt::format("empty/{}", i));
    add_empty_arrays(ns_, i + 300, 1);
  }
  EXPECT_LE(superblock().catalog_capacity, capacity + kBlockBytes);
}

TEST_F(CatalogLogTest, EachCopyMendsTheBlocksThatTheOtherLacks) {
  add_empty_arrays(ns_, 0, 1000);
  for (const std::size_t copy : {0, 1})
    medium_.flip(superblock().catalog_offsets[copy] + (copy * kBlockBytes) + 9);
  EXPECT_EQ(medium_.open().list().size(), 1000U);
  EXPECT_EQ(ns_.check({.repair = true}).repaired.size(), 2U);
  EXPECT_TRUE(medium_.open().check().ok());
}

TEST_F(CatalogLogTest, ARefreshSharesTheObjectsThatHaveNotChanged) {
  add_empty_arrays(ns_, 0, 2000);
  Namespace reader = medium_.open();
  const auto unchanged = store_of(reader)->catalog()->object("empty/7");
  const std::uint64_t log = superblock().log_generation;
  for (std::uint8_t round = 0; superblock().log_generation == log; ++round) {
    EXPECT_EQ(store_of(reader)->catalog()->object("empty/7"), unchanged);
    put(ns_, "x", {round});
    reader = wrap(reopen_reader(medium_.path(), *store_of(reader)));
    EXPECT_EQ(get(reader, "x"), Bytes{round});
  }
  EXPECT_GT(superblock().log_generation, log + 100);
  EXPECT_EQ(reader.list().size(), 2001U);
}

TEST_F(CatalogLogTest, ARefreshTellsACopyThatWentAnotherWay) {
  put(ns_, "a", {1});
  const TempFolder folder;
  const std::string copy = folder.write("copy", read_file(medium_.path()));
  put(ns_, "b", {2});
  Namespace other = Namespace::open(copy, Mode::write);
  for (const char* name : {"c", "d"}) put(other, name, {3});
  const Namespace reader = wrap(reopen_reader(copy, *store_of(medium_.open())));
  EXPECT_FALSE(reader.contains("b"));
  EXPECT_EQ(get(reader, "c"), Bytes{3});
}

TEST(CatalogLog, EntriesOfEveryLengthAroundABlockAreReadBack) {
  const TestMedium medium(MediumKind::memory);
  for (std::size_t length = 3780; length < 4120; ++length) {
    Namespace ns = medium.create();
    Transaction tx = ns.begin();
    tx.create<float>("x", {0}, {{"text", std::string(length, 'a')}});
    tx.commit();
    put(ns, "y", {1});
    const Namespace reader = medium.open();
    ASSERT_EQ(reader.array("x").attributes().at("text").size(), length);
    ASSERT_EQ(get(reader, "y"), Bytes{1});
  }
}

}  // namespace
}  // namespace pmgpu::test
