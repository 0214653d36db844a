#include "store/format/parity_layout.hpp"

#include "store/format/checksum_table.hpp"

namespace pmgpu::detail {

// The turn puts each parity block a whole number of rows behind its members, so that a run of
// damage that goes on from the data into the parity still meets no column twice.
ParityLayout::ParityLayout(const ArrayRecord& array)
    : data_bytes_(array.bytes),
      unsealed_(array.in_place.unsealed),
      width_(std::clamp<std::uint64_t>(array.blocks_laid_out(), 1, kWidth)),
      stripes_(std::max<std::uint64_t>(array.blocks_laid_out() * kBlockBytes / kStripeBytes, 1)),
      turn_(width_ - ((array.blocks_laid_out() +
                       (checksum_table_bytes(array.blocks_laid_out()) / kBlockBytes)) %
                      width_)) {}

Extent ParityLayout::blocks_of(std::uint64_t stripe) const {
  return Extent{0, round_up(data_bytes_, kBlockBytes)}.overlap(
      {stripe * kStripeBytes, stripe + 1 == stripes_ ? 2 * kStripeBytes : kStripeBytes});
}

std::vector<Extent> ParityLayout::parity_over(Extent blocks) const {
  std::vector<Extent> runs;
  const std::uint64_t row_bytes = width_ * kBlockBytes;
  for_each_stripe(blocks, [&](std::uint64_t stripe, Extent share) {
    const Extent columns{column_at(share.offset) * kBlockBytes, std::min(share.bytes, row_bytes)};
    const std::uint64_t wrapped = std::max(columns.end(), row_bytes) - row_bytes;
    if (wrapped > 0) add_run(runs, {stripe * row_bytes, wrapped});
    add_run(runs, {(stripe * row_bytes) + columns.offset, columns.bytes - wrapped});
  });
  return runs;
}

std::uint64_t ParityLayout::next_in_column(std::uint64_t number, std::uint64_t start) const {
  return start + ((number + width_ - column_at(start)) % width_ * kBlockBytes);
}

std::vector<std::uint64_t> ParityLayout::members_of(std::uint64_t number) const {
  const Extent blocks = blocks_of(number / width_);
  std::vector<std::uint64_t> members;
  for (auto at = next_in_column(number, blocks.offset); at < blocks.end();
       at += width_ * kBlockBytes) {
    members.push_back(at);
  }
  return members;
}

std::vector<Extent> ParityLayout::beside(Extent blocks) const {
  const std::uint64_t row_bytes = width_ * kBlockBytes;
  std::vector<Extent> runs;
  for_each_stripe(blocks, [&](std::uint64_t stripe, Extent share) {
    for (const Extent rest : blocks_of(stripe).without(share)) {
      for (std::uint64_t at = rest.offset; at < rest.end(); at += kBlockBytes) {
        // The offset within a row that begins where `share` does.
        if ((at + row_bytes - (share.offset % row_bytes)) % row_bytes < share.bytes)
          add_run(runs, {at, kBlockBytes});
      }
    }
  });
  return runs;
}

bool ParityLayout::has_member_in(std::uint64_t number, Extent blocks) const {
  const Extent share = blocks.overlap(blocks_of(number / width_));
  return next_in_column(number, share.offset) < share.end();
}

}  // namespace pmgpu::detail
