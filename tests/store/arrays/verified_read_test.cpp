#include "base/checksum/checksum.hpp"
#include "base/error.hpp"
#include "store/arrays/stored_array.hpp"
#include "store/handles.hpp"
#include "support/store/media.hpp"
#include "support/store/parity.hpp"

namespace pmgpu::test {
namespace {

using Kind = ReadStatus::Kind;
using Subject = ReadStatus::Subject;

auto facts_of(ReadStatus status) { return std::tuple(status.kind, status.subject, status.offset); }

class VerifiedRead : public testing::Test {
 protected:
  static constexpr Extent kBlocks{0, 4 * kBlockBytes};

  VerifiedRead() {
    put(ns_, "x", x_);
    array_ = current_version(ns_.array("x"));
    read_.resize(kBlocks.bytes, 0xAB);
  }
  [[nodiscard]] std::span<const std::byte> read() const { return std::as_bytes(std::span(read_)); }

  TestMedium medium_{MediumKind::memory};
  Namespace ns_ = medium_.create();
  Bytes x_ = random_bytes((3 * kBlockBytes) + 77, 1);
  Bytes read_ = x_;  // with padding
  std::shared_ptr<const StoredArray> array_;
};

TEST_F(VerifiedRead, DamageIsAValueThatNamesItsPlace) {
  EXPECT_EQ(array_->judge(kBlocks, read().data()).kind, Kind::good);
  read_[9000] ^= 1U;
  const ReadStatus status = array_->judge(kBlocks, read().data());
  EXPECT_EQ(facts_of(status), std::tuple(Kind::damaged, Subject::data, 8192U));
  EXPECT_FAILS(damaged, "the block at byte 8192 fails its checksum", array_->require(status));

  for (const std::uint64_t table : array_->record().table_offsets) medium_.flip(table);
  EXPECT_EQ(facts_of(array_->judge({4096, 4096}, &read()[4096])),
            std::tuple(Kind::damaged, Subject::checksums, 4096U));
}

TEST_F(VerifiedRead, BytesFromBeforeAChangeAreNoDamage) {
  ns_.edit("x").close();
  read_[0] ^= 1U;
  const ReadStatus status = array_->judge(kBlocks, read().data());
  EXPECT_EQ(status.kind, Kind::changed);
  EXPECT_FAILS(changed, "was changed in place", array_->require(status));
}

TEST_F(VerifiedRead, DamageThatAWriteMeetsEndsTrust) {
  Trust& trust = store_of(ns_)->trust();
  trust.grant(1, trust.now());
  ruin(medium_, array_->record());
  Transaction tx = ns_.begin();
  tx.write<std::uint8_t>("x", 1, Bytes{1});
  EXPECT_FAILS(damaged, "the block at byte 0 fails", tx.commit());
  EXPECT_FALSE(trust.since(1).has_value());
}

TEST_F(VerifiedRead, OnlyAShortLastBlockIsDownloaded) {
  std::array<std::uint32_t, 3> sums{};
  checksum_blocks(read().subspan(kBlockBytes), sums);
  std::vector<Extent> downloads;
  const auto download = [&](std::uint64_t at, std::span<std::byte> target) {
    downloads.push_back({at, target.size()});
    std::copy_n(&read()[kBlockBytes + at], target.size(), target.begin());
  };
  EXPECT_EQ(array_->judge({kBlockBytes, 3 * kBlockBytes}, sums, download).kind, Kind::good);
  EXPECT_EQ(downloads, (std::vector<Extent>{{2 * kBlockBytes, 77}}));
}

TEST_F(VerifiedRead, UnsealedBlocksAreNotSummed) {
  const Edit edit = ns_.edit("x", {.first = kBlockBytes, .count = kBlockBytes});
  std::vector<Extent> summed;
  current_version(ns_.array("x"))->verify(kBlocks, [&](Extent part, std::span<std::uint32_t> sums) {
    summed.push_back(part);
    checksum_blocks(read().subspan(part.offset, part.bytes), sums);
  });
  EXPECT_EQ(summed, (std::vector<Extent>{{0, kBlockBytes}, {2 * kBlockBytes, kBlockBytes + 77}}));
}

TEST_F(VerifiedRead, AnErrorsTypeTellsWhetherItNamesTheArray) {
  const auto message_after = [&](const auto& error) -> std::string {
    try {
      naming_place("x", array_->record(), 1, [&] {
        naming_place("x", array_->record(), 2,
                     [&] { std::rethrow_exception(std::make_exception_ptr(error)); });
      });
    } catch (const Error& named) {
      return named.what();
    }
    return {};
  };
  EXPECT_EQ(message_after(ArrayError(Errc::io, "named")), "named");
  EXPECT_EQ(message_after(Error(Errc::io, "array 'x'")), "array 'x', from byte 2: array 'x'");
}

}  // namespace
}  // namespace pmgpu::test
