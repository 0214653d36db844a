#include "access/checkpoint/cpu_capturer.hpp"

#include <algorithm>
#include <cstring>

#include "base/checksum/checksum.hpp"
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
  if (digest == work.known[chunk] && !work.everything) return;

  const auto blocks = std::span(frozen).first(round_up(bytes, kBlockBytes));
  ChunkReport& report = work.reports[chunk];
  std::memcpy(work.target + start, blocks.data(), blocks.size());
  checksum_blocks(blocks, report.sums);
  work.known[chunk] = report.digest = digest;
  report.round = work.round;
}

}  // namespace

void CpuCapturer::capture(const Capture& work) {
  parallel_for(ceil_div(work.bytes, kChunkBytes), 16, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t chunk = begin; chunk < end; ++chunk) capture_chunk(work, chunk);
  });
}

}  // namespace pmgpu::detail
