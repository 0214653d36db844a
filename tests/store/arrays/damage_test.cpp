#include <cstring>

#include "base/checksum/checksum.hpp"
#include "store/format/catalog_log.hpp"
#include "store/format/log_blocks.hpp"
#include "store/format/stored_state.hpp"
#include "support/store/long_catalog.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

class DamageTest : public MediumTest {
 protected:
  DamageTest() {
    Namespace ns = medium_.create();
    put(ns, "old", old_);
    lengthen_catalog(ns);
    put(ns, "new", new_);
    record_ = record_of(ns.array("new"));
    superblock_ = read_stored_state(*medium_.raw(Mode::read)).superblock;
  }

  void write_superblocks(const Superblock& superblock) const {
    for (const std::uint64_t offset : kSuperblockOffsets) {
      medium_.overwrite(offset, encode_superblock(superblock));
    }
  }

  /// Stores other bytes as the catalog, under a checksum that holds.
  void forge_catalog(const std::vector<std::byte>& bytes) const {
    Superblock superblock = superblock_;
    superblock.catalog_bytes = 0;
    superblock.catalog_checksum = crc32c(superblock.uuid);
    superblock.tail_bytes = static_cast<std::uint32_t>(bytes.size());
    std::ranges::copy(bytes, superblock.tail.begin());
    write_superblocks(superblock);
  }

  void expect_whole() const {
    const Namespace ns = medium_.open();
    EXPECT_EQ(get(ns, "old"), old_);
    EXPECT_EQ(get(ns, "new"), new_);
  }

  Bytes old_ = random_bytes(5000, 1);
  Bytes new_ = random_bytes(10'000, 2);
  ArrayRecord record_;
  Superblock superblock_;
};
ON_ALL_MEDIA(DamageTest);

TEST_P(DamageTest, OneDamagedMetadataPageLosesNothingAndIsMended) {
  const std::vector<std::pair<std::uint64_t, std::string>> pages{
      {kSuperblockOffsets[0], "superblock 0"},
      {kSuperblockOffsets[1] + 4095, "superblock 1"},
      {superblock_.catalog_offsets[0] + 9, "catalog copy 0"},
      {superblock_.catalog_offsets[1], "catalog copy 1"},
      {record_.table_offsets[0], "checksum tables of array 'new'"},
      {record_.table_offsets[1] + 2000, "checksum tables of array 'new'"}};
  for (const auto& [offset, words] : pages) {
    SCOPED_TRACE(words);
    medium_.flip(offset);
    expect_whole();
    const CheckReport report = medium_.open().check();
    ASSERT_EQ(report.problems.size(), 1U);
    EXPECT_NE(report.problems[0].find(words), std::string::npos) << report.problems[0];
    EXPECT_TRUE(report.damaged.empty());
    EXPECT_TRUE(medium_.open(Mode::write).check({.repair = true}).ok());
    EXPECT_TRUE(medium_.open().check().ok());
  }
}

TEST_P(DamageTest, ALostSuperblockWriteIsNotTakenForACrash) {
  for (const auto& [copy, behind] : {std::pair{1, 1}, {1, 2}, {0, 1}}) {
    Superblock stale = superblock_;
    stale.generation -= behind;
    medium_.overwrite(kSuperblockOffsets[copy], encode_superblock(stale));
    expect_whole();
    EXPECT_EQ(medium_.open().check().ok(), copy == 1 && behind == 1);
    EXPECT_TRUE(medium_.open(Mode::write).check().ok());
  }
}

TEST_P(DamageTest, ADamagedBlockFailsOnlyTheReadsThatTouchIt) {
  ruin(medium_, record_, 9999);
  const Namespace ns = medium_.open();
  EXPECT_FAILS(damaged, "the block at byte 8192 fails its checksum", get(ns, "new"));
  Bytes part(8192);
  ns.array("new").read<std::uint8_t>(0, part);
  EXPECT_TRUE(std::equal(part.begin(), part.end(), new_.begin()));
  part.resize(1);
  EXPECT_FAILS(damaged, "array 'new'", ns.array("new").read<std::uint8_t>(8192, part));
  ns.array("new").read<std::uint8_t>(9999, part, Verify::no);
  EXPECT_EQ(part[0], new_[9999] ^ 0xFF);
  EXPECT_EQ(get(ns, "old"), old_);
  EXPECT_EQ(ns.check().damaged, std::vector<std::string>{"new"});
}

TEST_P(DamageTest, LosingBothCopiesIsAnErrorAndNeverARollback) {
  for (const auto offset : record_.table_offsets) medium_.flip(offset);
  EXPECT_FAILS(damaged, "both copies of its checksums", get(medium_.open(), "new"));
  for (const auto offset : superblock_.catalog_offsets) medium_.flip(offset);
  EXPECT_FAILS(damaged, "both copies of the catalog", medium_.open(Mode::write));
  for (const auto offset : kSuperblockOffsets) medium_.flip(offset + 60);
  EXPECT_FAILS(damaged, "both superblocks", medium_.open());
}

TEST_P(DamageTest, AWriterThatHasTheCatalogInMemoryRepairsTheLossOfBothCopies) {
  Namespace ns = medium_.open(Mode::write);
  for (const auto offset : superblock_.catalog_offsets) medium_.flip(offset);
  EXPECT_FALSE(ns.check().ok());
  EXPECT_EQ(ns.check({.repair = true}).repaired.size(), 1U);
  expect_whole();
}

TEST_P(DamageTest, ARepairWritesNothingToAFileThatIsCutShort) {
  if (is_device(GetParam())) GTEST_SKIP() << "a device keeps its size";
  Namespace ns = medium_.open(Mode::write);
  fs::resize_file(medium_.path(), superblock_.size - kBlockBytes);
  const std::string before = read_file(medium_.path());
  EXPECT_FALSE(ns.check({.repair = true}).ok());
  EXPECT_TRUE(read_file(medium_.path()) == before);
}

TEST_P(DamageTest, ABlockOfAFailedCommitDoesNotHideTheOtherCopy) {
  const std::vector<std::byte> other_entries(4000, std::byte{1});
  for (const std::size_t copy : {0, 1}) {
    Superblock attempt = superblock_;
    attempt.catalog_bytes = 0;
    attempt.tail_bytes = 0;
    attempt.catalog_offsets.fill(superblock_.catalog_offsets[copy]);
    append_to_log(*medium_.raw(), other_entries, attempt);
    expect_whole();
    EXPECT_EQ(medium_.open(Mode::write).check({.repair = true}).repaired.size(), 1U);
  }
}

TEST_P(DamageTest, ALogThatCannotBeIsRefused) {
  for (const std::uint64_t capacity : {0, 5000}) {
    Superblock odd = superblock_;
    odd.catalog_capacity = capacity;
    write_superblocks(odd);
    EXPECT_FAILS(damaged, "malformed", medium_.open(Mode::write));
  }
}

TEST_P(DamageTest, AnotherArraysTablePageDoesNotPass) {
  Page page;
  medium_.raw(Mode::read)->read(record_of(medium_.open().array("old")).table_offsets[0], page);
  medium_.overwrite(record_.table_offsets[0], page);
  expect_whole();
  EXPECT_FALSE(medium_.open().check().ok());
}

TEST_P(DamageTest, ANewerFormatIsRefusedUntouched) {
  Superblock newer = superblock_;
  newer.version = 3;
  write_superblocks(newer);
  EXPECT_FAILS(unsupported_format, "format version 3", medium_.open(Mode::write));
  newer = superblock_;
  newer.reader_features = 16;
  write_superblocks(newer);
  EXPECT_FAILS(unsupported_format, "bits 0x10", medium_.open());
  newer = superblock_;
  newer.writer_features = 1;
  write_superblocks(newer);
  EXPECT_FAILS(unsupported_format, "can only be read", medium_.open(Mode::write));
  expect_whole();
}

TEST_P(DamageTest, AFileThatIsCutShortSaysSo) {
  if (is_device(GetParam())) {
    Superblock larger = superblock_;
    larger.size = medium_.raw(Mode::read)->size() + 2_MiB;
    write_superblocks(larger);
    EXPECT_FAILS(damaged, "cut short", medium_.open());
    return;
  }
  for (const std::uint64_t size : {superblock_.size - 1, 70_KiB, 4_KiB, std::uint64_t{20}}) {
    fs::resize_file(medium_.path(), size);
    EXPECT_FAILS(damaged, "cut short", medium_.open());
    EXPECT_FAILS(damaged, "cut short", medium_.open(Mode::write));
    EXPECT_EQ(fs::file_size(medium_.path()), size);
  }
}

TEST_P(DamageTest, AMalformedCatalogIsAnErrorAndNeverACrash) {
  StoredState state = read_stored_state(*medium_.raw(Mode::read));
  state.catalog.replace({{std::string(kFillerName), nullptr}});
  const RetiredArray retired{1, 2, {192_KiB, 12_KiB}, {state.catalog.at(state.catalog.keys()[0])}};
  const std::vector<std::byte> log = encode_catalog(state.catalog, {&retired, 1});
  for (std::size_t at = 0; at < log.size(); ++at) {
    std::vector<std::byte> bytes = log;
    bytes[at] ^= std::byte{0x81};
    forge_catalog(bytes);
    try {
      static_cast<void>(medium_.open().check());
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Errc::damaged) << at << ": " << error.what();
    }
  }
  state.catalog.objects().at("old")->arrays.at("").data_offset = record_.data_offset;
  forge_catalog(encode_catalog(state.catalog));
  EXPECT_FAILS(damaged, "overlaps", medium_.open(Mode::write));
}

// Follows docs/format.md alone, and so holds the bytes still.
TEST_P(DamageTest, TheBytesAreAsDocumented) {
  std::vector<std::byte> image(256_KiB);
  medium_.raw(Mode::read)->read(0, image);
  const auto bytes = [&](std::uint64_t at, std::uint64_t count) {
    return std::span(image).subspan(at, count);
  };
  const auto number = [&](std::uint64_t at, std::uint64_t count) {
    std::uint64_t value = 0;
    std::memcpy(&value, &image[at], count);
    return value;
  };
  const std::uint32_t seed = crc32c(bytes(16, 16));
  EXPECT_EQ(std::memcmp(image.data(), "PMGPU\r\n\x1a", 8), 0);
  EXPECT_EQ(std::memcmp(image.data(), &image[65536], 4096), 0);
  EXPECT_EQ(number(8, 4), crc32c(bytes(12, 4084), seed));
  EXPECT_EQ(number(12, 4), 2U);
  EXPECT_EQ(number(48, 8), 4U);
  const std::uint64_t catalog = number(72, 8);
  EXPECT_EQ(number(80, 8), 4096U);
  EXPECT_EQ(number(88, 4), crc32c(bytes(catalog, 4092), seed));
  const std::array<std::uint64_t, 2> log_and_block{number(104, 8), 0};
  EXPECT_EQ(number(catalog + 4092, 4),
            crc32c(bytes(catalog, 4092), crc32c(std::as_bytes(std::span(log_and_block)), seed)));
  EXPECT_EQ(number(96, 8), 4096U);
  EXPECT_EQ(number(104, 8), 1U);

  // The last commit's entries end the tail.
  const std::string_view tail(reinterpret_cast<const char*>(&image[256]), number(92, 4));
  std::uint64_t at = 256 + tail.rfind("\3new\5array") - 2;
  const auto next = [&] {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      const std::uint64_t byte = number(at++, 1);
      value |= (byte & 127U) << shift;
      if (byte < 128) return value;
    }
  };
  const auto expect_next = [&](std::initializer_list<std::uint64_t> values) {
    for (const std::uint64_t value : values) EXPECT_EQ(next(), value) << "before byte " << at;
  };
  expect_next({1});
  const std::uint64_t length = next();
  const std::uint64_t end = at + length;
  at += 10;
  expect_next({0, 0, 1, 0});
  const std::uint64_t array_length = next();
  EXPECT_EQ(at + array_length, end);
  const std::array<std::uint64_t, 2> id_and_page{next(), 0};
  expect_next({3, 1, 10'000, 0});
  const std::uint64_t data = next();
  const std::uint64_t table = next();
  expect_next({data + 12'288, 4, 0, 0, 0, 0, 0, 0, 0, 0, 7, 0, 3, 1, id_and_page[0] + 1});
  EXPECT_EQ(at, 256 + tail.size());
  EXPECT_EQ(std::memcmp(&image[data], new_.data(), new_.size()), 0);
  EXPECT_EQ(number(table + 8, 4), crc32c(bytes(data + 8192, 1808)));
  const std::uint32_t page_seed = crc32c(std::as_bytes(std::span(id_and_page)), seed);
  EXPECT_EQ(number(table + 4092, 4), crc32c(bytes(table, 4092), page_seed));
}

}  // namespace
}  // namespace pmgpu::test
