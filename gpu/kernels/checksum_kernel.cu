#include "base/checksum/checksum_lanes.hpp"
#include "gpu/kernels/checksum_kernel.hpp"
#include "gpu/kernels/launch.cuh"

namespace pmgpu::detail {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kWarps = kThreads / kWarpSize;
/// Enough to repay loading the tables, and few enough that resident warps read near each other.
constexpr unsigned kBlocksPerCta = 32;

constexpr lanes::Tables kHostTables = lanes::make_tables();
__device__ const lanes::Tables kTables = kHostTables;

__device__ void load_tables(lanes::Tables& tables) {
  for (unsigned i = threadIdx.x; i < tables.down_one_row.size(); i += blockDim.x) {
    tables.down_one_row[i] = kTables.down_one_row[i];
    if (i < lanes::kColumns) tables.to_end_of_row[i] = kTables.to_end_of_row[i];
  }
  __syncthreads();
}

__device__ std::uint32_t warp_checksum(const lanes::Tables& tables, const lanes::Share& rows,
                                       unsigned lane) {
  std::uint32_t sum = lanes::lane_share(tables, rows, lane);
  for (int step = kWarpSize / 2; step > 0; step /= 2) sum ^= __shfl_xor_sync(kWholeWarp, sum, step);
  return sum;
}

/// Over each `width` neighbouring lanes.
__device__ Digest add_across(Digest digest, int width) {
  for (int step = width / 2; step > 0; step /= 2) {
    digest += {__shfl_xor_sync(kWholeWarp, digest.low, step),
               __shfl_xor_sync(kWholeWarp, digest.high, step)};
  }
  return digest;
}

__global__ void checksum_kernel(const lanes::Words* data, std::uint64_t blocks,
                                const std::uint64_t* listed, std::uint32_t* sums) {
  __shared__ lanes::Tables tables;
  load_tables(tables);
  const unsigned lane = threadIdx.x % kWarpSize;
  for (unsigned i = threadIdx.x / kWarpSize; i < kBlocksPerCta; i += kWarps) {
    const std::uint64_t block = (std::uint64_t{blockIdx.x} * kBlocksPerCta) + i;
    if (block >= blocks) return;
    const std::uint64_t number = listed != nullptr ? listed[block] : block;
    const std::uint32_t sum = warp_checksum(
        tables, lanes::load_share(data + (number * lanes::kRows * kWarpSize), lane), lane);
    if (lane == 0) sums[block] = sum;
  }
}

/// A thread for each word of a row.
__global__ void fold_kernel(ulonglong2* words, std::uint64_t count, std::uint64_t row_words) {
  const std::uint64_t first = (std::uint64_t{blockIdx.x} * kThreads) + threadIdx.x;
  ulonglong2 sum{};
  for (std::uint64_t at = first; at < count; at += row_words)
    sum = {sum.x ^ words[at].x, sum.y ^ words[at].y};
  words[first] = sum;
}

/// A thread block holds one chunk in registers, so its digest, checksums and copy are of the same
/// bytes even if the buffer changes meanwhile.
__global__ void __launch_bounds__(kBlocksPerChunk* kWarpSize, 2)
    capture_kernel(const Capture work) {
  __shared__ lanes::Tables tables;
  __shared__ std::array<ulonglong2, kBlocksPerChunk> digests;
  __shared__ std::array<std::uint32_t, kBlocksPerChunk> sums;
  const unsigned lane = threadIdx.x % kWarpSize;
  const unsigned warp = threadIdx.x / kWarpSize;
  const std::uint64_t block = (std::uint64_t{blockIdx.x} * kBlocksPerChunk) + warp;
  const lanes::Share rows = work.load(block, lane);
  const Digest known = work.known[blockIdx.x];
  const Digest own = add_across(lanes::lane_digest(work.key, rows, threadIdx.x), kWarpSize);
  if (lane == 0) digests[warp] = {own.low, own.high};
  __syncthreads();
  const ulonglong2 other = digests[lane % kBlocksPerChunk];
  const Digest digest = add_across({other.x, other.y}, kBlocksPerChunk);
  const bool is_copied = digest != known || work.everything;
  if (threadIdx.x == 0) work.is_copied[blockIdx.x] = is_copied ? 1 : 0;
  if (!is_copied) return;

  if (block * kBlockBytes < work.bytes) work.store(rows, block, lane);
  load_tables(tables);
  const std::uint32_t sum = warp_checksum(tables, rows, lane);
  if (lane == 0) sums[warp] = sum;
  __syncthreads();
  ChunkReport& report = work.reports[blockIdx.x];
  if (threadIdx.x < kBlocksPerChunk) report.sums[threadIdx.x] = sums[threadIdx.x];
  if (threadIdx.x == 0) {
    work.known[blockIdx.x] = digest;
    report.digest = digest;
    report.round = work.round;
  }
}

__device__ lanes::Share exclusive_or(const ParityCapture& work, ParityCapture::Members members,
                                     unsigned lane) {
  lanes::Share rows{};
  for (std::uint64_t member = members.first; member < members.end; member += work.width) {
    const lanes::Share more = work.buffer.load(member, lane);
    for (unsigned row = 0; row < lanes::kRows; ++row) {
      for (unsigned word = 0; word < 4; ++word) rows[row].word[word] ^= more[row].word[word];
    }
  }
  return rows;
}

/// A warp for each parity block.
__global__ void __launch_bounds__(kBlocksPerChunk* kWarpSize)
    parity_kernel(const ParityCapture work) {
  __shared__ lanes::Tables tables;
  __shared__ std::array<std::uint32_t, kBlocksPerChunk> sums;
  __shared__ std::uint32_t copied;
  const unsigned lane = threadIdx.x % kWarpSize;
  const unsigned warp = threadIdx.x / kWarpSize;
  const std::uint64_t block = (std::uint64_t{blockIdx.x} * kBlocksPerChunk) + warp;
  if (threadIdx.x == 0) copied = 0;
  if (lane == 0) sums[warp] = 0;
  load_tables(tables);
  const ParityCapture::Members members = work.members_of(block);
  if (block < work.count &&
      __any_sync(kWholeWarp, work.is_due(members, lane, kWarpSize) ? 1 : 0) != 0) {
    lanes::Share rows = exclusive_or(work, members, lane);
    const std::uint32_t sum = warp_checksum(tables, rows, lane);
    if (lane == 0) {
      sums[warp] = sum;
      atomicOr(&copied, 1U << warp);
      rows[0].word[0] ^= ParityCapture::kPad;
    }
    work.buffer.store(rows, block, lane);
  }
  __syncthreads();
  ChunkReport& report = work.buffer.reports[blockIdx.x];
  if (threadIdx.x < kBlocksPerChunk) report.sums[threadIdx.x] = sums[threadIdx.x];
  if (threadIdx.x == 0) {
    report.parity_blocks = copied;
    report.round = work.buffer.round;
  }
}

}  // namespace

void launch_fold(std::span<std::byte> blocks, std::uint64_t row_bytes, cudaStream_t stream) {
  static_assert(kThreads * sizeof(ulonglong2) == kBlockBytes);
  launch("launch the parity kernel", fold_kernel,
         {static_cast<unsigned>(row_bytes / kBlockBytes), kThreads, stream},
         reinterpret_cast<ulonglong2*>(blocks.data()), blocks.size() / sizeof(ulonglong2),
         row_bytes / sizeof(ulonglong2));
}

void launch_capture(const Capture& work, cudaStream_t stream) {
  const auto grid = static_cast<unsigned>(ceil_div(work.bytes, kChunkBytes));
  launch("launch the checkpoint kernel", capture_kernel,
         {grid, kBlocksPerChunk * kWarpSize, stream}, work);
}

void launch_parity_capture(const ParityCapture& work, cudaStream_t stream) {
  const auto grid = static_cast<unsigned>(ceil_div(work.count, kBlocksPerChunk));
  launch("launch the checkpoint's parity kernel", parity_kernel,
         {grid, kBlocksPerChunk * kWarpSize, stream}, work);
}

void launch_checksums(const std::byte* data, std::uint64_t blocks, std::uint32_t* sums,
                      cudaStream_t stream, const std::uint64_t* listed) {
  const auto grid = static_cast<unsigned>(ceil_div(blocks, kBlocksPerCta));
  launch("launch the checksum kernel", checksum_kernel, {grid, kThreads, stream},
         reinterpret_cast<const lanes::Words*>(data), blocks, listed, sums);
}

cudaError_t probe_kernel_image() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, checksum_kernel);
}

}  // namespace pmgpu::detail
