#include <atomic>

#include "base/checksum/checksum.hpp"
#include "base/checksum/checksum_lanes.hpp"
#include "base/os/spool.hpp"
#include "base/text.hpp"
#include "base/threads/parallel.hpp"
#include "support/support.hpp"

namespace pmgpu::test {
namespace {

TEST(Sizes, ReadsTheUsualSpellings) {
  EXPECT_EQ(parse_size("4096"), 4096U);
  EXPECT_EQ(parse_size("64k"), 65536U);
  EXPECT_EQ(parse_size("1.5G"), 1536_MiB);
  EXPECT_EQ(parse_size("2GiB"), 2_GiB);
  EXPECT_EQ(parse_size("3 MB"), 3_MiB);
  for (const char* bad : {"", "G", "-1", "1.5", "2X", "1e3", "nan", "1,5G", "2GiBs"}) {
    EXPECT_FAILS(invalid_argument, "is not a size", parse_size(bad)) << bad;
  }
  EXPECT_FAILS(invalid_argument, "limit", parse_size("99999999P"));
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(1536_MiB), "1.50 GiB");
}

TEST(Text, EscapesWhatWouldSteerATerminal) {
  EXPECT_EQ(escape("é 日本 😀"), "é 日本 😀");
  EXPECT_EQ(escape("a\x1b[2J\n\\"), R"(a\x1b[2J\x0a\\)");
  EXPECT_EQ(escape("\xc2\x9b \xff"), R"(\xc2\x9b \xff)");
  EXPECT_EQ(escape(std::string{'\xe2', '\x80', '\xae'}), R"(\xe2\x80\xae)");
  for (const char* bad : {"\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82", "\x80"}) {
    EXPECT_FALSE(is_utf8(bad));
  }
}

TEST(Checksum, IsCrc32c) {
  const auto digits = std::as_bytes(std::span("123456789").first(9));
  EXPECT_EQ(crc32c(digits), 0xE3069283U);
  EXPECT_EQ(crc32c(digits.subspan(4), crc32c(digits.first(4))), 0xE3069283U);
}

TEST(Checksum, ChangesByWhatTheChangedBytesSay) {
  Bytes block = random_bytes(kBlockBytes, 0);
  const std::span bytes = std::as_writable_bytes(std::span(block));
  for (std::uint64_t behind = 0; behind < kBlockBytes; ++behind) {
    const Bytes values = random_bytes(std::min(1 + (behind % 70), kBlockBytes - behind), behind);
    const std::span part = bytes.last(behind + values.size()).first(values.size());
    const std::uint32_t expected =
        crc32c(bytes) ^ crc32c_change(part, std::as_bytes(std::span(values)), behind);
    std::ranges::copy(std::as_bytes(std::span(values)), part.begin());
    ASSERT_EQ(crc32c(bytes), expected) << behind;
  }
}

TEST(Checksum, TheLanesOfAWarpAddUpToIt) {
  const lanes::Tables tables = lanes::make_tables();
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Bytes block = random_bytes(kBlockBytes, seed);
    std::uint32_t sum = 0;
    for (unsigned lane = 0; lane < lanes::kLanes; ++lane) {
      sum ^= lanes::lane_share(
          tables, lanes::load_share(reinterpret_cast<const lanes::Words*>(block.data()), lane),
          lane);
    }
    EXPECT_EQ(sum, crc32c(std::as_bytes(std::span(block))));
  }
}

TEST(ParallelFor, CoversTheRangeOnceAndPassesErrorsOn) {
  std::vector<int> hits(1001);
  parallel_for(hits.size(), 10, [&](std::uint64_t begin, std::uint64_t end) {
    parallel_for(end - begin, 1, [&](std::uint64_t i, std::uint64_t) { ++hits[begin + i]; });
  });
  EXPECT_EQ(hits, std::vector(1001, 1));
  EXPECT_FAILS(io, "piece", parallel_for(100, 1, [](std::uint64_t begin, std::uint64_t) {
                 if (begin == 42) throw Error(Errc::io, "piece");
               }));
}

TEST(Budget, RefusesWhatDoesNotFitAndGetsChargesBack) {
  const Budget budget("host", 1_MiB);
  {
    const auto charge = budget.charge(768_KiB, "this");
    EXPECT_FAILS(over_budget, "that needs 512.00 KiB of host memory",
                 budget.charge(512_KiB, "that"));
  }
  EXPECT_EQ(budget.left(), 1_MiB);
}

TEST(Budget, SaysWhereALimitThatNobodyNamedComesFrom) {
  EXPECT_FAILS(over_budget, "is left; raise it", Budget("GPU", 1).charge(2, "this"));
  EXPECT_FAILS(over_budget, "it follows the free GPU memory",
               Budget::of_free_memory("GPU", 1).charge(2, "this"));
}

TEST(Spool, OverflowsIntoAFileWithNoName) {
  const TempFolder folder;
  Spool spool({Budget("host", 8_MiB), folder.path()});
  const Bytes bytes = random_bytes(9_MiB, 1);
  spool.append(std::as_bytes(std::span(bytes).first(5_MiB)));
  spool.append(std::as_bytes(std::span(bytes).subspan(5_MiB)));
  Bytes back(bytes.size());
  spool.read(0, std::as_writable_bytes(std::span(back)));
  EXPECT_EQ(back, bytes);
  EXPECT_TRUE(fs::is_empty(folder.path()));
  EXPECT_FAILS(no_space, "temporary files", spool.extend(1ULL << 55U));
}

TEST(Spool, DiscardsNothingOutsideWhatWasRead) {
  const TempFolder folder;
  Spool spool({Budget("host", 8_MiB), folder.path()});
  const Bytes bytes = random_bytes(17_MiB, 2);
  spool.append(std::as_bytes(std::span(bytes)));
  for (std::uint64_t at = 9_MiB; at < 15_MiB; at += 768_KiB) spool.discard(9_MiB, {at, 768_KiB});
  Bytes back(bytes.size());
  spool.read(0, std::as_writable_bytes(std::span(back)));
  Bytes expected = bytes;
  std::ranges::fill(std::span(expected).subspan(10_MiB, 4_MiB), 0);
  EXPECT_TRUE(back == expected);
}

}  // namespace
}  // namespace pmgpu::test
