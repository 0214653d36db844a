#include <pmgpu/maintenance.hpp>

#include "store/space/resizing.hpp"
#include "support/store/crash_lab.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class SmallArraysTest : public MediumTest {
 protected:
  void put_each(int count) {
    for (int i = 0; i < count; ++i) put(ns_, std::to_string(i), random_bytes(512, i));
  }

  Namespace ns_ = medium_.create();
};
ON_ALL_MEDIA(SmallArraysTest);

TEST_P(SmallArraysTest, ThoseOfSeparateCommitsComeToShareBlocks) {
  put_each(200);
  std::set<std::uint64_t> blocks;
  const Namespace reader = medium_.open();
  for (int i = 0; i < 200; ++i) {
    EXPECT_EQ(get(reader, std::to_string(i)), random_bytes(512, i));
    blocks.insert(record_of(reader.array(std::to_string(i))).place().offset);
  }
  EXPECT_LE(blocks.size(), (200U / 8) + 8);
  EXPECT_TRUE(reader.check().ok());
}

TEST_P(SmallArraysTest, HandlesFollowOneThatMovesToChangeAndOutliveItsRemoval) {
  put(ns_, "x", {1, 2, 3});
  const Array own = ns_.array("x");
  const Array read = medium_.open().array("x");
  write_to(ns_, "x", 1, {9});
  erase(ns_, "x");
  for (int i = 0; i < 5; ++i) put(ns_, "other" + std::to_string(i), random_bytes(4096, i));
  EXPECT_EQ(own.to_vector<std::uint8_t>(), (Bytes{1, 9, 3}));
  EXPECT_EQ(read.to_vector<std::uint8_t>(), (Bytes{1, 9, 3}));
}

TEST_P(SmallArraysTest, DamageStaysWithItsArrayThroughEveryMove) {
  put(ns_, "bad", random_bytes(512, 99));
  ruin(medium_, record_of(ns_.array("bad")), 7);
  const std::uint64_t before = record_of(ns_.array("bad")).data_offset;
  put_each(20);
  compact_store(store_of(ns_));
  EXPECT_NE(record_of(ns_.array("bad")).data_offset, before);
  EXPECT_EQ(ns_.check().damaged, std::vector<std::string>{"bad"});
  EXPECT_FAILS(damaged, "checksum", write_to(ns_, "bad", 0, {1}));
  Edit edit = ns_.edit("bad", {.verify = Verify::no});
  edit.write<std::uint8_t>(0, Bytes(512, 4));
  edit.close();
  EXPECT_EQ(get(ns_, "bad"), Bytes(512, 4));
}

TEST_P(SmallArraysTest, CompactingGathersThoseThatAreLeft) {
  put_each(160);
  for (int i = 0; i < 160; ++i) {
    if (i % 10 != 0) erase(ns_, std::to_string(i));
  }
  compact_store(store_of(ns_));
  std::set<std::uint64_t> blocks;
  for (int i = 0; i < 160; i += 10) {
    EXPECT_EQ(get(medium_.open(), std::to_string(i)), random_bytes(512, i));
    blocks.insert(record_of(ns_.array(std::to_string(i))).place().offset);
  }
  EXPECT_EQ(blocks.size(), 2U);
}

TEST(SmallArrays, GatheringSurvivesAPowerCutAtEverySync) {
  CrashLab lab(Hardware::disk);
  Namespace ns = lab.open_writer();
  for (int i = 0; i < 8; ++i) lab.put(ns, std::to_string(i), random_bytes(700, i));
  lab.watch();
  lab.put(ns, "gathers", {1});
  EXPECT_EQ(lab.loss(), "");
  EXPECT_EQ(store_of(ns)->catalog()->at({"7"}).placed, ns.info().generation);
}

TEST(SmallArrays, TheyTakeLessThanThreeTimesTheirDataInACopyToo) {
  const TempFolder folder("/dev/shm");
  constexpr int kCount = 20'000;
  Namespace ns = Namespace::create(folder / "a.pm");
  for (int i = 0; i < kCount; ++i) put(ns, std::to_string(i), Bytes(512, 1));
  EXPECT_EQ(copy_objects(folder / "a.pm", folder / "b.pm").copied.size(), kCount);
  for (const char* name : {"a.pm", "b.pm"})
    EXPECT_LT(fs::file_size(folder / name), 3U * 512 * kCount);
}

}  // namespace
}  // namespace pmgpu::test
