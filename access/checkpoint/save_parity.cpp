#include "access/checkpoint/save_parity.hpp"

#include <algorithm>
#include <utility>

#include "store/parity/stripe_parity.hpp"

namespace pmgpu::detail {

static_assert(ParityCapture::kStripeBlocks * kBlockBytes == ParityLayout::kStripeBytes);
static_assert(std::byte{ParityCapture::kPad} == kParityPad[0]);

SaveParity::SaveParity(const ArrayRecord& array)
    : layout_(array),
      captured_sums_(array.has_parity && array.bytes > 0 ? layout_.bytes() / kBlockBytes : 0),
      expected_sums_(captured_sums_.size()) {}

ParityCapture SaveParity::capture(const Capture& buffer, Extent part) const {
  return {.buffer = buffer,
          .first = part.offset / kBlockBytes,
          .count = part.bytes / kBlockBytes,
          .width = layout_.width(),
          .stripes = stripes(),
          .first_in_column_0 = layout_.members_of(0).front() / kBlockBytes};
}

std::vector<Extent> SaveParity::note(Extent part, const ChunkReport* reports, std::uint64_t round) {
  std::vector<Extent> runs;
  for (std::uint64_t block = 0; block < part.bytes / kBlockBytes; ++block) {
    const ChunkReport& report = reports[block / kBlocksPerChunk];
    const std::uint64_t in_chunk = block % kBlocksPerChunk;
    if (report.round != round || ((report.parity_blocks >> in_chunk) & 1U) == 0) continue;
    captured_sums_[(part.offset / kBlockBytes) + block] = report.sums[in_chunk];
    add_run(runs, {part.offset + (block * kBlockBytes), kBlockBytes});
  }
  return runs;
}

void SaveParity::expect(std::uint64_t stripe, std::span<const std::uint32_t> sums) {
  const auto own = sums.subspan(layout_.blocks_of(stripe).offset / kBlockBytes);
  std::copy_n(parity_sums(layout_, stripe, own).begin(), layout_.width(),
              &expected_sums_[stripe * layout_.width()]);
}

void SaveParity::settle(const FailStopDevices& devices, const ArrayRecord& array) {
  for (std::uint64_t stripe = 0, number = 0; stripe < stripes(); ++stripe) {
    Columns wrong;
    for (std::uint64_t column = 0; column < layout_.width(); ++column, ++number) {
      const auto sum = std::exchange(captured_sums_[number], {});
      wrong[column] = sum && sum != expected_sums_[number];
    }
    if (wrong.none()) continue;
    StripeParity parity(layout_, stripe);
    parity.add_stored(devices.medium_of(array), array.data_offset, {layout_.blocks_of(stripe)});
    parity.write(wrong, devices, array);
  }
}

}  // namespace pmgpu::detail
