#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "support/access/row_rig.hpp"
#include "support/access/ways.hpp"
#include "support/base/system.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

using RowNumbers = std::vector<std::int64_t>;

/// A skew of 1 is even; with 4, a third of them fall on the first hundredth of the rows.
RowNumbers draw_rows(std::size_t count, std::uint64_t rows, std::uint64_t seed, int skew = 1) {
  std::mt19937_64 random(seed);
  RowNumbers drawn(count);
  for (std::int64_t& row : drawn) {
    const double place = std::pow(std::uniform_real_distribution<>()(random), skew);
    row = static_cast<std::int64_t>(place * static_cast<double>(rows));
  }
  return drawn;
}

struct RowModel {
  std::uint64_t width = 0;
  Bytes bytes;

  [[nodiscard]] std::uint64_t rows() const { return bytes.size() / width; }
  [[nodiscard]] Bytes gather(const RowNumbers& indices) const {
    Bytes picked;
    for (const std::int64_t row : indices) {
      picked.insert(picked.end(), &bytes[row * width], &bytes[row * width] + width);
    }
    return picked;
  }
  /// Returns the values that it has made up.
  Bytes scatter(const RowNumbers& indices, std::uint64_t seed) {
    Bytes values = random_bytes(indices.size() * width, seed);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      std::copy_n(&values[i * width], width, &bytes[indices[i] * width]);
    }
    return values;
  }
};

std::vector<Way> ways_to_rows() {
  std::vector<Way> ways = all_ways();
  std::erase_if(ways, [](Way way) { return way.path == Path::page_cache; });
  return ways;
}

class GatherTest : public testing::TestWithParam<std::tuple<Way, bool>> {
 protected:
  static Way way() { return std::get<Way>(GetParam()); }
  static bool on_gpu() { return std::get<bool>(GetParam()); }

  void SetUp() override {
    if (on_gpu()) require_gpu();
    if (!IsSkipped() && way().path == Path::p2p) cufile_.emplace(on_gpu());
  }

  void store(std::uint64_t rows, std::uint64_t width) {
    if (ns_.contains("x")) erase(ns_, "x");
    x_ = {width, random_bytes(rows * width, width)};
    put_rows(ns_, "x", x_.bytes, width);
    drop_page_cache(medium_.path());
  }
  [[nodiscard]] std::unique_ptr<RowRig> open(RowOptions options = {},
                                             AccessOptions access = {}) const {
    access.path = way().path;
    return RowRig::open(on_gpu(), access, ns_.array("x"), options);
  }
  void expect_gather(RowRig& rig, const RowNumbers& indices, std::uint64_t skew = 0) const {
    EXPECT_TRUE(rig.gather(indices, skew) == x_.gather(indices))
        << indices.size() << " rows of " << x_.width;
  }
  void damage(std::uint64_t offset) const { ruin(medium_, record_of(ns_.array("x")), offset); }

  std::optional<StandInCuFile> cufile_;
  TestMedium medium_{way().medium};
  Namespace ns_ = medium_.create();
  RowModel x_;
};
INSTANTIATE_TEST_SUITE_P(Ways, GatherTest,
                         testing::Combine(testing::ValuesIn(ways_to_rows()), testing::Bool()),
                         [](const auto& test) {
                           const Way way = std::get<Way>(test.param);
                           return label_of(way.medium, way.path) +
                                  (std::get<bool>(test.param) ? "_Gpu" : "");
                         });

TEST_P(GatherTest, RowsOfAnyWidthArriveInTheOrderAsked) {
  for (const std::uint64_t width : {1, 6, 12, 128, 4096, 4100, 70'001}) {
    store(std::max<std::uint64_t>(5, 300'000 / width), width);
    const auto last = static_cast<std::int64_t>(x_.rows() - 1);
    for (const std::uint64_t cache : {0, 150'000}) {
      const auto rig = open({cache});
      const std::size_t many = std::min<std::uint64_t>(9000, (1_MiB / width) + 20);
      expect_gather(*rig, {});
      expect_gather(*rig, {last});
      expect_gather(*rig, {last, 0, last, last, 1}, 4);
      expect_gather(*rig, draw_rows(many, x_.rows(), 1));
      expect_gather(*rig, draw_rows(many / 8, x_.rows(), 2, 4), 1);
    }
  }
}

TEST_P(GatherTest, IndicesOfEveryTypeAreCheckedAndNamed) {
  store(1000, 16);
  const auto rig = open();
  const Bytes expected = x_.gather({999, 3});
  EXPECT_EQ(rig->gather<std::int32_t>({999, 3}), expected);
  EXPECT_EQ(rig->gather<std::uint32_t>({999, 3}), expected);
  EXPECT_EQ(rig->gather<std::uint64_t>({999, 3}), expected);
  EXPECT_FAILS(invalid_argument, "array 'x' has 1000 rows, so index 1000, at place 2, is out",
               rig->gather({5, 6, 1000, 7, 2000}));
  EXPECT_FAILS(invalid_argument, "index -1, at place 1", rig->gather<std::int32_t>({0, -1}));
  EXPECT_FAILS(invalid_argument, "index -7, at place 0", rig->gather({-7}));
  EXPECT_FAILS(invalid_argument, "index 4294967295,", rig->gather<std::uint32_t>({UINT32_MAX}));
  EXPECT_FAILS(invalid_argument, "index 4294967299,", rig->gather({(1LL << 32) + 3}));
  expect_gather(*rig, {999, 3});
}

TEST_P(GatherTest, RepeatedRowsAndSharedBlocksAreReadOnce) {
  store(100'000, 12);
  const auto rig = open();
  RowNumbers indices = draw_rows(30'000, 20'000, 1, 2);
  indices.push_back(99'999);
  const std::set<std::int64_t> rows(indices.begin(), indices.end());
  std::set<std::uint64_t> blocks;
  for (const std::uint64_t row : rows) blocks.insert({row * 12 / 4096, ((row * 12) + 11) / 4096});
  expect_gather(*rig, indices);
  EXPECT_EQ(rig->counters().from_medium, rows.size());
  EXPECT_EQ(rig->counters().repeated, indices.size() - rows.size());
  const std::uint64_t row_loads = way().path == Path::mapped ? rows.size() * 12 : 0;
  EXPECT_EQ(rig->bytes_read(), (blocks.size() * 4096) + row_loads);
  if (way().path != Path::mapped) return;
  expect_gather(*rig, indices);
  EXPECT_EQ(rig->bytes_read(), (blocks.size() * 4096) + (2 * row_loads));
}

TEST_P(GatherTest, OnlyTheBlocksReadAreVerifiedAndDamageIsNeverKept) {
  store(1001, 100);
  damage(8200);
  damage(100'099);
  for (const std::uint64_t cache : {0, 1'000'000}) {
    const auto rig = open({cache});
    expect_gather(*rig, {0, 80, 123, 900});
    for (int attempt = 0; attempt < 2; ++attempt) {
      // Row 81 reaches 8 bytes into the block, and has no wrong byte itself.
      EXPECT_FAILS(damaged, "array 'x'", rig->gather({0, 81, 81}));
      EXPECT_FAILS(damaged, "the block at byte 8192 fails", rig->gather({82}));
      EXPECT_FAILS(damaged, "the block at byte 98304 fails", rig->gather({5, 1000}));
    }
    expect_gather(*rig, {0, 5, 80, 123, 900});
  }
  x_.bytes[8200] ^= 0xFFU;
  expect_gather(*open({}, {.verify = Verify::no}), {82});
}

TEST_P(GatherTest, ChecksumsThatAreLostInBothCopiesAreNamed) {
  store(1001, 100);
  const ArrayRecord record = record_of(ns_.array("x"));
  medium_.flip(record.table_offsets[0]);
  expect_gather(*open(), {7, 1000});
  medium_.flip(record.table_offsets[1]);
  EXPECT_FAILS(damaged, "cannot be verified from byte 4096", open()->gather({50}));
}

TEST_P(GatherTest, HotRowsStayInTheCacheWhileOthersPass) {
  store(50'000, 32);
  const auto rig = open({1000 * (32 + 12)});
  RowCounters before;
  for (std::uint64_t round = 0; round < 8; ++round) {
    RowNumbers indices = draw_rows(2000, 50'000, round);
    for (std::int64_t hot = 0; hot < 1000; ++hot) indices.push_back(hot % 200 * 250);
    before = rig->counters();
    expect_gather(*rig, indices);
  }
  const RowCounters after = rig->counters();
  EXPECT_GE(after.from_cache - before.from_cache, 190U);
  EXPECT_EQ(after.from_cache + after.from_medium + after.repeated, 8 * 3000U);

  // Rows that nobody asks for any more make way.
  RowNumbers others(300);
  std::iota(others.begin(), others.end(), 1);
  for (int round = 0; round < 20; ++round) {
    before = rig->counters();
    expect_gather(*rig, others);
  }
  EXPECT_GE(rig->counters().from_cache - before.from_cache, 270U);
}

TEST_P(GatherTest, AScatterIsSeenByGathersAndByANewReader) {
  for (const std::uint64_t width : {3, 64, 5000}) {
    store(400'000 / width, width);
    const auto cached = open({50'000});
    const auto plain = open();
    for (std::uint64_t round = 0; round < 4; ++round) {
      const RowNumbers indices = draw_rows(150, x_.rows(), round, 4);
      expect_gather(*cached, indices);
      expect_gather(*plain, indices);
      (round == 2 ? plain : cached)->scatter(indices, x_.scatter(indices, round));
      const std::uint64_t hits = cached->counters().from_cache;
      expect_gather(*cached, indices);
      expect_gather(*plain, indices);
      // Its own scatter keeps the cache, and another's empties it.
      EXPECT_EQ(cached->counters().from_cache > hits, round != 2);
    }
    cached->scatter({}, {});
    const Namespace reader = medium_.open();
    EXPECT_TRUE(get(reader, "x") == x_.bytes);
    EXPECT_TRUE(reader.array("x").sealed() && reader.check().ok());
  }
}

TEST_P(GatherTest, AScatterThatFailsChangesNothing) {
  store(1000, 100);
  const auto rig = open({100'000}, {.host_memory = 4_MiB});
  expect_gather(*rig, {1, 2});
  EXPECT_FAILS(invalid_argument, "index 1000, at place 1", rig->scatter({1, 1000}, Bytes(200)));
  EXPECT_FAILS(invalid_argument, "do not fit a buffer of 199", rig->scatter({1, 2}, Bytes(199)));
  EXPECT_FAILS(over_budget, "scattering 50000 rows to array 'x' at once",
               rig->scatter(RowNumbers(50'000, 1), Bytes(5'000'000)));
  damage(50'000);
  EXPECT_FAILS(damaged, "byte 49152", rig->scatter({1, 510}, Bytes(200)));
  damage(50'000);
  EXPECT_FAILS(read_only, "",
               RowRig::open(on_gpu(), {}, medium_.open().array("x"))->scatter({1}, Bytes(100)));
  expect_gather(*rig, {1, 2, 510});
  EXPECT_TRUE(get(ns_, "x") == x_.bytes);

  erase(ns_, "x");
  put_rows(ns_, "x", Bytes(1000), 100);
  EXPECT_FAILS(not_found, "removed or replaced", rig->scatter({1}, Bytes(100, 1)));
  expect_gather(*rig, {1, 999});
  EXPECT_EQ(get(ns_, "x"), Bytes(1000));
}

TEST_P(GatherTest, TheWriterAndAReaderSeeEdits) {
  store(1000, 100);
  const auto rig = open({100'000});
  const auto reader =
      RowRig::open(on_gpu(), {.path = way().path}, medium_.open().array("x"), {9000});
  expect_gather(*rig, {7, 900});
  expect_gather(*reader, {7, 900});
  Edit edit = ns_.edit("x", {.count = 1000});
  for (const std::uint64_t seed : {1, 2}) {
    edit.write<std::uint8_t>(700, x_.scatter({7}, seed));
    expect_gather(*rig, {7, 900});
  }
  expect_gather(*reader, {7, 900});
  rig->scatter({7, 900}, x_.scatter({7, 900}, 3));
  expect_gather(*rig, {7, 900});
  edit.close();
  expect_gather(*rig, {7, 900});
  expect_gather(*rig, {7, 900, 8});
  expect_gather(*reader, {7, 900, 8});
}

TEST_P(GatherTest, MoreIndicesThanTheBudgetsHoldGoInSteps) {
  store(20'000, 8);
  const auto rig = open({4000}, {.gpu_memory = 600_KiB, .host_memory = 600_KiB});
  RowNumbers indices = draw_rows(70'000, 20'000, 1);
  expect_gather(*rig, indices);
  indices[69'000] = 20'000;
  EXPECT_FAILS(invalid_argument, "at place 69000", rig->gather(indices));
}

TEST(GatherRulesTest, EachMediumGetsItsBestPath) {
  for (const MediumKind kind : kAllMedia) {
    const TestMedium medium(kind);
    Namespace ns = medium.create();
    put(ns, "x", Bytes(10));
    const bool maps = kind == MediumKind::memory || kind == MediumKind::devdax;
    EXPECT_EQ(RowRig::open(false, {}, ns.array("x"))->path().path,
              maps ? Path::mapped : Path::staged);
    EXPECT_FAILS(path_unavailable, "not by path page-cache",
                 RowRig::open(false, {.path = Path::page_cache}, ns.array("x")));
  }
}

TEST(GatherRulesTest, WhatHasNoRowsOrCannotHoldThemIsRefused) {
  const TestMedium medium(MediumKind::memory);
  Namespace ns = medium.create();
  Transaction tx = ns.begin();
  tx.create<std::uint8_t>("scalar", {});
  tx.create<std::uint8_t>("empty", {0, 4});
  tx.create<float>("floats", {4, 4});
  tx.create_group("group", "kind", 1).create<std::uint8_t>("member", {4, 4});
  tx.commit();
  EXPECT_FAILS(wrong_type, "has no rows", RowRig::open(false, {}, ns.array("scalar")));
  EXPECT_FAILS(wrong_type, "has no rows", RowRig::open(false, {}, ns.array("empty")));
  EXPECT_FAILS(wrong_type, "holds float32", RowRig::open(false, {}, ns.array("floats")));
  const Array member = ns.group("group").array("member");
  EXPECT_FAILS(invalid_argument, "holds no row", RowRig::open(false, {}, member, {15}));
  EXPECT_FAILS(over_budget, "cache of rows",
               RowRig::open(false, {.gpu_memory = 100}, member, {99}));
  const auto rig = RowRig::open(false, {}, member);
  EXPECT_EQ(rig->gather({3}), Bytes(4));
  EXPECT_FAILS(not_found, "part of a group", rig->scatter({3}, Bytes(4, 1)));
}

TEST(GatherRulesTest, AReadErrorNamesTheArrayAndThePlace) {
  const TestMedium medium(MediumKind::file);
  const RowModel x{512, random_bytes(1_MiB, 1)};
  {
    Namespace ns = medium.create();
    put_rows(ns, "x", x.bytes, x.width);
  }
  EXPECT_TRUE(in_child([&] {
    const Array array = medium.open().array("x");
    refuse_io_uring();
    fail_io_between(record_of(array).data_offset + 40'960, record_of(array).data_offset + 45'056);
    EXPECT_EQ(RowRig::open(false, {}, array)->gather({1, 81}), x.gather({1, 81}));
    const Extent parity = record_of(array).parity();
    fail_io_between(parity.offset, parity.end());
    const auto rig = RowRig::open(false, {}, array, {1_MiB});
    EXPECT_FAILS(io, "array 'x', from byte 40960", rig->gather({1, 81, 2000}));
    EXPECT_EQ(rig->gather({1, 2000}), x.gather({1, 2000}));
  }));
}

}  // namespace
}  // namespace pmgpu::test
