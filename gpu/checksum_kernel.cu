#include "base/checksum_lanes.hpp"
#include "gpu/checksum_kernel.hpp"
#include "gpu/launch.cuh"

namespace pmgpu::detail {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kWarps = kThreads / kWarpSize;
/// Enough to repay loading the tables, and few enough that resident warps read near each other.
constexpr unsigned kBlocksPerCta = 32;

constexpr lanes::Tables kHostTables = lanes::make_tables();
__device__ const lanes::Tables kTables = kHostTables;

__global__ void checksum_kernel(const lanes::Words* data, std::uint64_t blocks,
                                std::uint32_t* sums) {
  __shared__ lanes::Tables tables;
  for (unsigned i = threadIdx.x; i < tables.down_one_row.size(); i += kThreads) {
    tables.down_one_row[i] = kTables.down_one_row[i];
    if (i < lanes::kColumns) tables.to_end_of_row[i] = kTables.to_end_of_row[i];
  }
  __syncthreads();

  const unsigned lane = threadIdx.x % kWarpSize;
  for (unsigned i = threadIdx.x / kWarpSize; i < kBlocksPerCta; i += kWarps) {
    const std::uint64_t block = (std::uint64_t{blockIdx.x} * kBlocksPerCta) + i;
    if (block >= blocks) return;
    std::uint32_t sum = lanes::lane_share(tables, data + (block * lanes::kRows * kWarpSize), lane);
    for (unsigned step = kWarpSize / 2; step > 0; step /= 2) {
      sum ^= __shfl_xor_sync(kWholeWarp, sum, static_cast<int>(step));
    }
    if (lane == 0) sums[block] = sum;
  }
}

}  // namespace

void launch_checksums(const std::byte* data, std::uint64_t blocks, std::uint32_t* sums,
                      cudaStream_t stream) {
  const auto grid = static_cast<unsigned>(ceil_div(blocks, kBlocksPerCta));
  launch("launch the checksum kernel", checksum_kernel, {grid, kThreads, stream},
         reinterpret_cast<const lanes::Words*>(data), blocks, sums);
}

cudaError_t probe_kernel_image() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, checksum_kernel);
}

}  // namespace pmgpu::detail
