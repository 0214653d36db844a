#include <random>

#include "store/format/parity_layout.hpp"
#include "support/store/media.hpp"

namespace pmgpu::test {
namespace {

ArrayRecord array_of(std::uint64_t blocks) {
  ArrayRecord array{.has_parity = true, .bytes = (blocks * kBlockBytes) - 1};
  array.lay_out_at(kHeaderBytes);
  return array;
}

TEST(ParityLayoutTest, NoRunOf256KiBMeetsAColumnTwice) {
  for (const std::uint64_t blocks : {65, 66, 129, 1023, 1024, 4159, 4160, 8319, 8320, 13'000}) {
    const ArrayRecord array = array_of(blocks);
    const ParityLayout layout(array);
    std::map<std::uint64_t, std::uint64_t> last_seen;
    const auto meet = [&](std::uint64_t number, std::uint64_t offset) {
      ASSERT_GE(offset - std::exchange(last_seen[number], offset), std::min(offset, 260_KiB))
          << blocks;
    };
    for (std::uint64_t at = 0; at < array.bytes; at += kBlockBytes)
      meet(layout.parity_at(at), array.data_offset + at);
    for (std::uint64_t at = 0; at < layout.bytes(); at += kBlockBytes)
      meet(at / kBlockBytes, array.parity().offset + at);
  }
}

TEST(ParityLayoutTest, ItTakesA64thOfALargeArrayAtMost) {
  for (const std::uint64_t blocks : {4160, 4161, 8319, 8320, 1'000'000})
    EXPECT_LE(array_of(blocks).parity().bytes, blocks * kBlockBytes / 64);
}

TEST(ParityLayoutTest, ItsAnswersAgree) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 200; ++round) {
    const ArrayRecord array = array_of(1 + (random() % (round % 2 == 0 ? 150 : 13'000)));
    const ParityLayout layout(array);
    const std::uint64_t first = random() % array.blocks();
    const std::uint64_t count = 1 + (random() % (round % 3 == 0 ? 9000 : 80));
    const Extent part = array.all_blocks().overlap({first * kBlockBytes, count * kBlockBytes});
    std::set<std::uint64_t> numbers;
    for (std::uint64_t at = part.offset; at < part.end(); at += kBlockBytes)
      numbers.insert(layout.parity_at(at));
    std::vector<Extent> over;
    std::vector<Extent> beside;
    for (const std::uint64_t number : numbers) {
      add_run(over, {number * kBlockBytes, kBlockBytes});
      for (const std::uint64_t member : layout.members_of(number)) {
        ASSERT_EQ(layout.parity_at(member), number);
        if (!part.contains({member, 1})) beside.push_back({member, kBlockBytes});
      }
    }
    ASSERT_EQ(layout.parity_over(part), over);
    ASSERT_EQ(layout.beside(part), joined_runs(beside));
  }
}

}  // namespace
}  // namespace pmgpu::test
