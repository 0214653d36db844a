#include <csignal>
#include <cstring>

#include "store/space/resizing.hpp"
#include "support/base/system.hpp"
#include "support/store/media.hpp"

namespace pmgpu::test {
namespace {

class SpaceTest : public MediumTest {};
ON_ALL_MEDIA(SpaceTest);

TEST_P(SpaceTest, AFullMediumRefusesMoreAndCanBeEmptied) {
  Namespace ns = medium_.create({.size = 2_MiB, .force = true});
  const FileSizeLimit limit(2_MiB);
  // Long names make the catalog outgrow its space again and again.
  const auto name = [](std::size_t i) { return std::string(900, 'n') + std::to_string(i); };
  std::vector<std::size_t> sizes;
  for (const std::size_t size : {100'000, 10'000, 1, 0}) {
    EXPECT_TRUE(fails(Errc::no_space, "", [&] {
      for (;; sizes.push_back(size)) put(ns, name(sizes.size()), random_bytes(size, sizes.size()));
    }));
  }
  EXPECT_GT(ns.info().used, 1900_KiB);
  for (std::size_t i = sizes.size(); i-- > 0;) {
    EXPECT_EQ(get(ns, name(i)), random_bytes(sizes[i], i));
    erase(ns, name(i));
  }
  put(ns, "large", random_bytes(760_KiB, 0));
  EXPECT_TRUE(medium_.open().check().ok());
}

TEST_P(SpaceTest, AMaximumSizeRefusesMoreInEveryWriterUntilItIsRaised) {
  EXPECT_FAILS(invalid_argument, "maximum size", medium_.create({.force = true, .max_size = 9000}));
  medium_.create({.size = is_device(GetParam()) ? 2_MiB : 0, .force = true, .max_size = 2_MiB + 1});
  std::size_t count = 0;
  for (const std::size_t size : {300'000, 1, 0}) {
    Namespace ns = medium_.open(Mode::write);
    EXPECT_TRUE(fails(Errc::no_space, "no space left", [&] {
      for (;; ++count) put(ns, std::string(900, 'n') + std::to_string(count), Bytes(size, 1));
    }));
    EXPECT_EQ(ns.list().size(), count);
    EXPECT_GT(ns.info().used, 1700_KiB);
    EXPECT_LE(ns.info().size, 2_MiB);
    EXPECT_EQ(ns.info().max_size, 2_MiB);
  }
  {
    Namespace ns = medium_.open(Mode::write);
    EXPECT_TRUE(ns.check().ok());
    for (const ObjectInfo& object : ns.list()) erase(ns, object.name);
    EXPECT_FAILS(no_space, "no space left", put(ns, "x", Bytes(3_MiB)));
  }
  resize_store(store_of(medium_.open(Mode::write)), 6_MiB, {});
  Namespace ns = medium_.open(Mode::write);
  put(ns, "x", Bytes(3_MiB));
  EXPECT_EQ(ns.info().max_size, 6_MiB);
}

/// With a large array, and then small ones and empty ones until the catalog takes no more.
void fill_up(const TestMedium& medium) {
  Namespace ns = medium.create({.force = true, .max_size = 4_MiB});
  put(ns, "large", Bytes(1_MiB));
  std::size_t count = 0;
  for (const std::size_t size : {1, 0}) {
    EXPECT_TRUE(fails(Errc::no_space, "", [&] {
      for (;; ++count) put(ns, std::to_string(count), Bytes(size, 1));
    }));
  }
}

TEST(Space, AFullOneTakesBackWhatWasRemovedFromIt) {
  const TestMedium medium(MediumKind::memory);
  fill_up(medium);
  {
    Namespace ns = medium.open(Mode::write);
    erase(ns, "large");
    erase(ns, "300");
  }
  Namespace ns = medium.open(Mode::write);
  put(ns, "large", Bytes(1_MiB, 2));
  EXPECT_EQ(get(ns, "large"), Bytes(1_MiB, 2));
}

TEST(Space, AFullOneWithAFullCatalogIsCompacted) {
  const TestMedium medium(MediumKind::memory);
  fill_up(medium);
  Namespace ns = medium.open(Mode::write);
  erase(ns, "large");
  EXPECT_LT(compact_store(store_of(ns), {}).size, 3200_KiB);
  EXPECT_TRUE(ns.check().ok());
}

TEST_P(SpaceTest, ReplacingDoesNotLeak) {
  Namespace ns = medium_.create({.size = 2_MiB, .force = true});
  for (int round = 0; round < 20; ++round) put(ns, "x", random_bytes(500'000, round));
  EXPECT_EQ(ns.info().size, 2_MiB);
}

TEST_P(SpaceTest, GrowthKeepsPointersValid) {
  Namespace ns = medium_.create();
  const Bytes bytes = random_bytes(10'000, 1);
  put(ns, "x", bytes);
  const auto mapping =
      medium_.raw(Mode::read)->map({record_of(ns.array("x")).data_offset, 10'000}, Mode::read);
  put(ns, "large", random_bytes(9_MiB, 2));
  EXPECT_GT(ns.info().size, 9_MiB);
  EXPECT_EQ(std::memcmp(mapping->bytes().data(), bytes.data(), bytes.size()), 0);
}

TEST_P(SpaceTest, AnAbandonedOrKilledTransactionGivesItsGrowthBack) {
  medium_.create();
  const std::uint64_t size = medium_.raw(Mode::read)->size();
  const auto grow = [&](bool die) {
    Namespace ns = medium_.open(Mode::write);
    Transaction tx = ns.begin();
    tx.create<std::uint8_t>("x", {4_MiB}).write<std::uint8_t>(0, random_bytes(4_MiB, 1));
    return die && raise(SIGKILL) == 0;
  };
  grow(false);
  EXPECT_EQ(medium_.raw(Mode::read)->size(), size);
  EXPECT_EQ(wait_for(start_child([&] { return grow(true); })), -SIGKILL);

  Namespace ns = medium_.open(Mode::write);
  EXPECT_EQ(medium_.raw(Mode::read)->size(), size);
  Transaction tx = ns.begin();
  tx.create<std::uint8_t>("x", {4_MiB});
  tx.commit();
  EXPECT_EQ(get(ns, "x"), Bytes(4_MiB));
}

}  // namespace
}  // namespace pmgpu::test
