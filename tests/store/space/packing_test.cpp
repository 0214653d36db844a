#include <random>

#include "store/space/resizing.hpp"
#include "store/upkeep/object_copy.hpp"
#include "support/access/host_kernels.hpp"
#include "support/base/system.hpp"
#include "support/store/crash_lab.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class PackingTest : public MediumTest {
 protected:
  /// Stores arrays of these sizes, named "0", "1"..., and removes some.
  void fill(const std::vector<std::size_t>& sizes, const std::vector<int>& removed,
            std::uint64_t size = 4_MiB) {
    Namespace ns = medium_.create({.size = size, .force = true});
    for (std::size_t i = 0; i < sizes.size(); ++i)
      put(ns, std::to_string(i), random_bytes(sizes[i], i));
    for (const int i : removed) erase(ns, std::to_string(i));
    contents_ = contents_of(ns);
  }

  SpaceReport compact(const Progress& progress = {}) const {
    return compact_store(store_of(medium_.open(Mode::write)), progress);
  }
  SpaceReport resize(std::uint64_t size) const {
    return resize_store(store_of(medium_.open(Mode::write)), size);
  }

  /// With no room to grow into, array "1" has to slide. `midway` runs once, when it is half moved.
  void slide(const std::function<void()>& midway) {
    fill({340_KiB, 2812_KiB}, {0});
    const FileSizeLimit limit(4_MiB);
    bool ran = false;
    compact([&](std::string_view, std::uint64_t, std::uint64_t) {
      if (!ran && record_of(medium_.open().array("1")).slide.moved > 0) {
        ran = true;
        midway();
      }
    });
    EXPECT_TRUE(ran);
  }

  void expect_whole() const {
    const Namespace ns = medium_.open();
    EXPECT_TRUE(contents_of(ns) == contents_);
    EXPECT_EQ(ns.check().problems, std::vector<std::string>());
  }

  Contents contents_;
};
ON_ALL_MEDIA(PackingTest);

TEST_P(PackingTest, CompactingJoinsTheFreeSpaceOfAFullMedium) {
  fill({250_KiB, 1800_KiB, 250_KiB, 440_KiB}, {0, 2});
  const FileSizeLimit limit(4_MiB);
  const auto put_large = [&] {
    Namespace ns = medium_.open(Mode::write);
    put(ns, "large", contents_["large"] = random_bytes(760_KiB, 9));
  };
  EXPECT_FAILS(no_space, "", put_large());
  EXPECT_EQ(compact().bytes_moved, 1800_KiB + 440_KiB);
  put_large();
  expect_whole();
}

TEST_P(PackingTest, AFileGivesItsFreeSpaceBackAndADeviceKeepsIt) {
  fill({1_MiB, 100, 0, 200_KiB}, {0});
  const SpaceReport report = compact();
  EXPECT_EQ(report.size_before, 4_MiB);
  EXPECT_EQ(report.size, is_device(GetParam()) ? 4_MiB : 576_KiB);
  EXPECT_TRUE(is_device(GetParam()) || fs::file_size(medium_.path()) == 576_KiB);
  EXPECT_EQ(compact().bytes_moved, 0U);
  expect_whole();
}

TEST_P(PackingTest, ResizingGoesBothWays) {
  fill({2700_KiB, 764_KiB, 1800_KiB, 250_KiB}, {0, 2}, 8_MiB);
  // That of devdax is rounded up to 2 MiB.
  if (GetParam() != MediumKind::devdax) {
    EXPECT_FAILS(no_space, "it needs 1728K", resize(1_MiB));
  }
  EXPECT_EQ(resize(2_MiB).size, 2_MiB);
  expect_whole();
  if (is_device(GetParam())) {
    Namespace ns = medium_.open(Mode::write);
    EXPECT_FAILS(no_space, "no space left", put(ns, "large", Bytes(1_MiB)));
  } else {
    EXPECT_EQ(fs::file_size(medium_.path()), 2_MiB);
    EXPECT_FAILS(invalid_argument, "no largest size", resize(0));
  }
  EXPECT_EQ(resize(12_MiB - 5).size, 12_MiB);
  const FileSizeLimit limit(12_MiB);
  EXPECT_FAILS(no_space, "", resize(1_GiB * 1024));
  {
    Namespace ns = medium_.open(Mode::write);
    put(ns, "large", contents_["large"] = random_bytes(9_MiB, 9));
  }
  expect_whole();
}

TEST_P(PackingTest, WhatAReaderHoldsStays) {
  fill({2_MiB, 1_MiB}, {0});
  {
    const Namespace reader = medium_.open();
    EXPECT_FAILS(busy, "while a reader holds", resize(2_MiB));
    const SpaceReport report = compact();
    ASSERT_EQ(report.skipped.size(), 1U);
    EXPECT_EQ(report.skipped[0].name, "1");
    EXPECT_EQ(report.skipped[0].code, Errc::busy);
    EXPECT_TRUE(contents_of(reader) == contents_);
  }
  EXPECT_EQ(resize(2_MiB).bytes_moved, 1_MiB);
  expect_whole();
}

TEST_P(PackingTest, AReaderThatOpensAtAnyMomentKeepsWhatItSaw) {
  for (int moment = 0, moments = 1; moment < moments; ++moment) {
    fill({340_KiB, 2240_KiB, 48_KiB, 100_KiB, 148_KiB}, {0, 2});
    const FileSizeLimit limit(4_MiB);
    std::optional<Namespace> reader;
    int seen = 0;
    const SpaceReport report = compact([&](std::string_view, std::uint64_t, std::uint64_t) {
      if (seen++ == moment) reader = medium_.open();
    });
    EXPECT_FALSE(report.skipped.empty()) << moment;
    moments = std::max(moments, seen);
    if (!reader) FAIL() << "there was no moment " << moment;
    const Namespace& opened = *reader;
    for (const auto& entry : contents_) {
      if (record_of(opened.array(entry.first)).slide) {
        EXPECT_FAILS(busy, "is being moved", get(opened, entry.first));
      } else {
        EXPECT_EQ(get(opened, entry.first), entry.second) << moment;
      }
    }
    expect_whole();
  }
}

TEST_P(PackingTest, TheNextWriterFinishesASlide) {
  EXPECT_FAILS(io, "stopped", slide([] { throw Error(Errc::io, "stopped"); }));
  const Namespace reader = medium_.open();
  EXPECT_TRUE(contents_of(reader) == contents_);
  EXPECT_TRUE(read_whole(pretend_gpu(), reader.array("1")) == contents_.at("1"));
  EXPECT_TRUE(reader.check().ok());
  const TestMedium rescued(MediumKind::memory);
  copy_between([&] { return store_of(medium_.open()); }, [&] { return store_of(rescued.create()); },
               {});
  EXPECT_TRUE(contents_of(rescued.open()) == contents_);
  EXPECT_TRUE(medium_.open(Mode::write).info().warnings.empty());
  EXPECT_FAILS(busy, "is being moved", get(reader, "1"));
  expect_whole();
  EXPECT_LT(record_of(medium_.open().array("1")).data_offset, 200_KiB);
}

TEST_P(PackingTest, ADamagedArrayStaysWhereItIsAndDamaged) {
  fill({2_MiB, 1_MiB, 100_KiB}, {0});
  const ArrayRecord record = record_of(medium_.open().array("1"));
  ruin(medium_, record, 5000);
  EXPECT_FAILS(damaged, "'1' cannot be moved", resize(2_MiB));
  const SpaceReport report = compact();
  ASSERT_EQ(report.skipped.size(), 1U);
  EXPECT_EQ(report.skipped[0].code, Errc::damaged);
  EXPECT_EQ(medium_.open().check().damaged, std::vector<std::string>{"1"});
  ruin(medium_, record, 5000);
  expect_whole();
}

TEST_P(PackingTest, AnInterruptedEditAndACheckpointGoOnAfterwards) {
  fill({1_MiB, 50'000}, {});
  Bytes buffer = random_bytes(4 * kChunkBytes, 1);
  const auto save = [&](std::uint64_t step) {
    HostCheckpoint checkpoint(pretend_gpu(), medium_.open(Mode::write), "c");
    checkpoint.add("x", buffer);
    ++buffer[0];
    return checkpoint.save(step);
  };
  save(1);
  save(2);
  {
    Namespace ns = medium_.open(Mode::write);
    ns.edit("1", {.first = 9000, .count = 10}).write<std::uint8_t>(0, Bytes(10, 7));
    erase(ns, "0");
    contents_ = contents_of(ns);
  }
  EXPECT_GT(compact().bytes_moved, 8 * kChunkBytes);
  expect_whole();
  EXPECT_TRUE(medium_.open(Mode::write).edit("1").interrupted());
  EXPECT_EQ(save(3), kChunkBytes);
  EXPECT_EQ(medium_.open().group("c").array("x").to_vector<std::uint8_t>(), buffer);
}

TEST_P(PackingTest, NoArrayLandsAboveAPlaceThatIsAboutToBeFree) {
  fill({3748_KiB, 3740_KiB, 3748_KiB, 3740_KiB}, {0, 2}, 20_MiB);
  compact();
  EXPECT_LT(record_of(medium_.open().array("3")).data_offset, 4200_KiB);
}

TEST(Packing, ManySmallArraysTakeFewCommits) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  Transaction tx = ns.begin();
  for (int i = 0; i < 500; ++i)
    tx.create<int>(std::to_string(i), {1}).write<int>(0, std::vector{i});
  tx.commit();
  erase(ns, "0");
  const std::uint64_t generation = ns.info().generation;
  EXPECT_GT(compact_store(store_of(ns)).bytes_moved, 0U);
  EXPECT_LE(ns.info().generation, generation + 8);
  for (int i = 1; i < 500; ++i)
    EXPECT_EQ(ns.array(std::to_string(i)).to_vector<int>(), std::vector{i});
}

TEST(Packing, AnyLayoutShrinksToTheSizeThatItsErrorNames) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    std::mt19937_64 random(seed);
    const TestMedium medium(MediumKind::memory);
    Namespace ns = medium.create();
    for (int step = 0; step < 30; ++step) {
      const std::string name(1 + (random() % 12), static_cast<char>('a' + (seed % 26)));
      const std::string label = seed % 3 == 0 ? name + std::string(900, '.') : name;
      if (random() % 3 == 0 && ns.contains(label)) {
        erase(ns, label);
      } else {
        put(ns, label, random_bytes(random() % (1U << (8 + (random() % 12))), step));
      }
    }
    const Contents contents = contents_of(ns);
    std::optional<FileSizeLimit> limit;
    if (seed % 2 == 0) limit.emplace(ns.info().size);
    std::uint64_t size = kSmallestNamespace;
    for (int tries = 0;; ++tries) {
      try {
        resize_store(store_of(ns), size);
        break;
      } catch (const Error& error) {
        const std::string message = error.what();
        ASSERT_LT(tries, 2) << seed << message;
        const std::string named = message.substr(message.find("needs ") + 6);
        size = parse_size(named.substr(0, named.find(';')));
      }
    }
    EXPECT_LE(fs::file_size(medium.path()), ns.info().used + 112_KiB) << seed;
    EXPECT_TRUE(contents_of(ns) == contents) << seed;
    EXPECT_TRUE(ns.check().ok()) << seed;
    limit.emplace(size);
    for (const auto& [name, bytes] : contents) erase(ns, name);
  }
}

}  // namespace
}  // namespace pmgpu::test
