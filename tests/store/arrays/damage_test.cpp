#include <cstring>

#include "base/checksum/checksum.hpp"
#include "store/format/stored_state.hpp"
#include "support/store/media.hpp"

namespace pmgpu::test {
namespace {

class DamageTest : public MediumTest {
 protected:
  DamageTest() {
    Namespace ns = medium_.create();
    put(ns, "old", old_);
    put(ns, "new", new_);
    record_ = record_of(ns.array("new"));
    superblock_ = read_stored_state(*medium_.raw(Mode::read), Pin::no).superblock;
  }

  void write_superblocks(const Superblock& superblock) const {
    for (const std::uint64_t offset : kSuperblockOffsets) {
      medium_.overwrite(offset, encode_superblock(superblock));
    }
  }

  /// Stores other bytes as the catalog, under a checksum that holds.
  void forge_catalog(const std::vector<std::byte>& bytes) const {
    Superblock superblock = superblock_;
    superblock.catalog_bytes = bytes.size();
    superblock.catalog_checksum = crc32c(bytes, crc32c(superblock.uuid));
    for (const auto offset : superblock.catalog_offsets) medium_.overwrite(offset, bytes);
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
  medium_.flip(record_.data_offset + 9999);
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

TEST_P(DamageTest, AnotherArraysTablePageDoesNotPass) {
  Page page;
  medium_.raw(Mode::read)->read(record_of(medium_.open().array("old")).table_offsets[0], page);
  medium_.overwrite(record_.table_offsets[0], page);
  expect_whole();
  EXPECT_FALSE(medium_.open().check().ok());
}

TEST_P(DamageTest, ANewerFormatIsRefusedUntouched) {
  Superblock newer = superblock_;
  newer.version = 2;
  write_superblocks(newer);
  EXPECT_FAILS(unsupported_format, "format version 2", medium_.open(Mode::write));
  newer = superblock_;
  newer.reader_features = 4;
  write_superblocks(newer);
  EXPECT_FAILS(unsupported_format, "bits 0x4", medium_.open());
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
  const StoredState state = read_stored_state(*medium_.raw(Mode::read), Pin::no);
  for (std::size_t at = 0; at < state.catalog_bytes.size(); ++at) {
    std::vector<std::byte> bytes = state.catalog_bytes;
    bytes[at] ^= std::byte{0x81};
    forge_catalog(bytes);
    try {
      static_cast<void>(medium_.open().check());
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Errc::damaged) << at << ": " << error.what();
    }
  }
  state.catalog.objects.at("old")->arrays.at("").data_offset = record_.data_offset;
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
  EXPECT_EQ(number(12, 4), 1U);
  EXPECT_EQ(number(48, 8), 3U);
  const std::uint64_t catalog = number(72, 8);
  EXPECT_EQ(number(88, 4), crc32c(bytes(catalog, number(80, 8)), seed));

  EXPECT_EQ(number(catalog + 8, 4), 2U);
  EXPECT_EQ(std::memcmp(&image[catalog + 12], "\3\0\0\0new", 7), 0);
  const std::uint64_t object = catalog + 23;
  EXPECT_EQ(std::memcmp(&image[object], "\5\0\0\0array", 9), 0);
  const std::uint64_t array = object + 29;
  EXPECT_EQ(number(array + 8, 2), 3U);
  EXPECT_EQ(number(array + 14, 8), 10'000U);
  const std::uint64_t data = number(array + 26, 8);
  const std::uint64_t table = number(array + 42, 8);
  EXPECT_EQ(std::memcmp(&image[data], new_.data(), new_.size()), 0);
  EXPECT_EQ(number(table + 8, 4), crc32c(bytes(data + 8192, 1808)));
  const std::uint32_t page_seed = crc32c(std::array<std::byte, 8>{}, crc32c(bytes(array, 8), seed));
  EXPECT_EQ(number(table + 4092, 4), crc32c(bytes(table, 4092), page_seed));
}

}  // namespace
}  // namespace pmgpu::test
