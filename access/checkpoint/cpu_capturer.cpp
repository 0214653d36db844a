#include "access/checkpoint/cpu_capturer.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/checksum/checksum.hpp"
#include "base/checksum/exclusive_or.hpp"
#include "base/threads/parallel.hpp"

namespace pmgpu::detail {
namespace {

void capture_chunk(const Capture& work, std::uint64_t chunk) {
  // Frozen first, so that the digest is that of the very bytes that are kept.
  alignas(lanes::Words) std::array<std::byte, kChunkBytes> frozen;
  const std::uint64_t start = chunk * kChunkBytes;
  const std::uint64_t bytes = std::min(kChunkBytes, work.bytes - start);
  std::memcpy(frozen.data(), work.source + start, bytes);
  std::memset(frozen.data() + bytes, 0, kChunkBytes - bytes);

  Digest digest;
  for (unsigned block = 0; block < kBlocksPerChunk; ++block)
    digest += digest_block(work.key, &frozen[block * kBlockBytes], block);
  work.is_copied[chunk] = digest != work.known[chunk] || work.everything ? 1 : 0;
  if (work.is_copied[chunk] == 0) return;

  const auto blocks = std::span(frozen).first(round_up(bytes, kBlockBytes));
  ChunkReport& report = work.reports[chunk];
  std::memcpy(work.target + start, blocks.data(), blocks.size());
  checksum_blocks(blocks, report.sums);
  work.known[chunk] = report.digest = digest;
  report.round = work.round;
}

void capture_parity_block(const ParityCapture& work, std::uint64_t block, ChunkReport& report) {
  const Capture& buffer = work.buffer;
  const ParityCapture::Members members = work.members_of(block);
  if (!work.is_due(members, 0, 1)) return;
  std::array<std::byte, kBlockBytes> parity{};
  std::vector<const std::byte*> whole;
  for (std::uint64_t member = members.first; member < members.end; member += work.width) {
    const std::uint64_t at = member * kBlockBytes;
    if (at + kBlockBytes <= buffer.bytes) {
      whole.push_back(buffer.source + at);
    } else {
      xor_into(std::span(parity).first(buffer.bytes - at), buffer.source + at);
    }
  }
  xor_into(parity, whole);
  report.sums[block % kBlocksPerChunk] = crc32c(parity);
  report.parity_blocks |= 1U << (block % kBlocksPerChunk);
  parity[0] ^= std::byte{ParityCapture::kPad};
  std::ranges::copy(parity, buffer.target + (block * kBlockBytes));
}

}  // namespace

void CpuCapturer::capture_parity(const ParityCapture& work) {
  parallel_for(work.count, kBlocksPerChunk, [&](std::uint64_t begin, std::uint64_t end) {
    ChunkReport report{.round = work.buffer.round};
    for (std::uint64_t block = begin; block < end; ++block)
      capture_parity_block(work, block, report);
    work.buffer.reports[begin / kBlocksPerChunk] = report;
  });
}

void CpuCapturer::capture(const Capture& work) {
  parallel_for(ceil_div(work.bytes, kChunkBytes), 16, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t chunk = begin; chunk < end; ++chunk) capture_chunk(work, chunk);
  });
}

}  // namespace pmgpu::detail
