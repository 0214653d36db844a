#include <cooperative_groups.h>

#include <array>

#include "base/sizes.hpp"
#include "bench/kernels/gather_kernels.hpp"
#include "gpu/kernels/launch.cuh"

namespace pmgpu::bench {
namespace {

using namespace detail;
namespace cg = cooperative_groups;

constexpr unsigned kGatherThreads = 256;
constexpr unsigned kPagesPerBlock = kGatherThreads / kWarpSize;
constexpr unsigned kPairsPerRow = 8;
constexpr unsigned kPageWords = kBlockBytes / sizeof(std::uint64_t);

__global__ void load_rows_kernel(const ulonglong2* table, const std::uint64_t* indices,
                                 std::uint64_t pairs, ulonglong2* target) {
  const std::uint64_t i = (std::uint64_t{blockIdx.x} * kGatherThreads) + threadIdx.x;
  if (i < pairs) target[i] = table[(indices[i / kPairsPerRow] * kPairsPerRow) + (i % kPairsPerRow)];
}

template <class Ref>
__global__ void sum_pages_kernel(Ref words, const std::uint64_t* pages, std::uint64_t* sums) {
  __shared__ std::array<std::array<std::uint64_t, kPageWords>, kPagesPerBlock> copies;
  const auto warp = cg::tiled_partition<kWarpSize>(cg::this_thread_block());
  auto& copy = copies[threadIdx.x / kWarpSize];
  const std::uint64_t number =
      (std::uint64_t{blockIdx.x} * kPagesPerBlock) + (threadIdx.x / kWarpSize);
  if (!words.read(warp, pages[number] * kPageWords, kPageWords, copy.data())) return;
  std::uint64_t sum = 0;
  for (unsigned i = warp.thread_rank(); i < kPageWords; i += kWarpSize) sum += copy[i];
  for (unsigned step = kWarpSize / 2; step > 0; step /= 2) sum += warp.shfl_xor(sum, step);
  if (warp.thread_rank() == 0) sums[number] = sum;
}

}  // namespace

void load_rows_directly(const std::uint64_t* table, std::span<const std::uint64_t> indices,
                        std::uint64_t* target) {
  const std::uint64_t pairs = indices.size() * kPairsPerRow;
  launch("load rows", load_rows_kernel,
         {static_cast<unsigned>(ceil_div(pairs, kGatherThreads)), kGatherThreads},
         reinterpret_cast<const ulonglong2*>(table), indices.data(), pairs,
         reinterpret_cast<ulonglong2*>(target));
  check_cuda(cudaStreamSynchronize(nullptr), "load rows");
}

void sum_pages(const Paged<std::uint64_t>& words, std::span<const std::uint64_t> pages,
               std::uint64_t* sums) {
  words.launch(nullptr, [&](auto ref) {
    launch("read pages", sum_pages_kernel<decltype(ref)>,
           {static_cast<unsigned>(pages.size() / kPagesPerBlock), kGatherThreads}, ref,
           pages.data(), sums);
  });
  words.wait(nullptr);
}

}  // namespace pmgpu::bench
