#include <cub/device/device_radix_sort.cuh>

#include <algorithm>
#include <bit>

#include "base/sizes.hpp"
#include "gpu/kernels/launch.cuh"
#include "gpu/kernels/sort_kernels.hpp"

namespace pmgpu::detail {
namespace {

constexpr unsigned kBlockThreads = 256;

using Indices = cub::DoubleBuffer<std::uint64_t>;
using Positions = cub::DoubleBuffer<std::uint32_t>;

std::uint64_t padded(std::uint64_t count) { return round_up(count, 64); }
/// A second buffer of indices and of positions, and then the first of a batch's positions.
std::uint64_t buffer_bytes(std::uint64_t count) { return padded(count) * 16; }

LaunchShape shape_for(std::uint64_t items, cudaStream_t stream) {
  return {static_cast<unsigned>(std::min<std::uint64_t>(ceil_div(items, kBlockThreads), 1U << 20U)),
          kBlockThreads, stream};
}

__device__ std::uint64_t first_item() {
  return (std::uint64_t{blockIdx.x} * kBlockThreads) + threadIdx.x;
}
__device__ std::uint64_t item_stride() { return std::uint64_t{gridDim.x} * kBlockThreads; }

__global__ void number_kernel(std::uint32_t* positions, std::uint64_t count) {
  for (auto i = first_item(); i < count; i += item_stride()) {
    positions[i] = static_cast<std::uint32_t>(i);
  }
}

/// Neighbouring threads write neighbouring words, since these cross the link.
template <class Word>
__global__ void gather_kernel(const Word* source, const std::uint32_t* positions,
                              std::uint64_t count, std::uint64_t words_each, Word* target) {
  for (auto i = first_item(); i < count * words_each; i += item_stride()) {
    target[i] = source[(positions[i / words_each] * words_each) + (i % words_each)];
  }
}

template <class Word>
void launch_gather(const UpdateLog& log, const std::uint32_t* positions, std::uint64_t count,
                   std::byte* values, cudaStream_t stream) {
  const std::uint64_t words_each = log.unit_bytes / sizeof(Word);
  launch("gather a batch's values", gather_kernel<Word>, shape_for(count * words_each, stream),
         reinterpret_cast<const Word*>(log.values), positions, count, words_each,
         reinterpret_cast<Word*>(values));
}

}  // namespace

std::uint64_t sort_scratch_bytes(std::uint64_t capacity) {
  Indices indices;
  Positions positions;
  std::size_t bytes = 0;
  check_cuda(cub::DeviceRadixSort::SortPairs(nullptr, bytes, indices, positions,
                                             static_cast<int>(capacity)),
             "size the sort of a batch");
  return buffer_bytes(capacity) + bytes;
}

SortedIndices launch_index_sort(SortedIndices pairs, std::uint64_t count, std::uint64_t limit,
                                std::span<std::byte> scratch, cudaStream_t stream) {
  auto* const other_indices = reinterpret_cast<std::uint64_t*>(scratch.data());
  Indices keys(pairs.indices, other_indices);
  Positions positions(pairs.positions,
                      reinterpret_cast<std::uint32_t*>(other_indices + padded(count)));
  const std::span<std::byte> rest = scratch.subspan(buffer_bytes(count));
  std::size_t bytes = rest.size();
  check_cuda(
      cub::DeviceRadixSort::SortPairs(rest.data(), bytes, keys, positions, static_cast<int>(count),
                                      0, static_cast<int>(std::bit_width(limit)), stream),
      "sort indices");
  return {keys.Current(), positions.Current()};
}

void launch_sort(const UpdateLog& log, std::uint64_t count, std::span<std::byte> scratch,
                 std::uint64_t* indices, std::byte* values, cudaStream_t stream) {
  auto* const numbers =
      reinterpret_cast<std::uint32_t*>(scratch.data() + buffer_bytes(count)) - padded(count);
  launch("number a batch's updates", number_kernel, shape_for(count, stream), numbers, count);
  const SortedIndices sorted =
      launch_index_sort({log.indices, numbers}, count, log.units, scratch, stream);
  check_cuda(cudaMemcpyAsync(indices, sorted.indices, count * sizeof(std::uint64_t),
                             cudaMemcpyDefault, stream),
             "copy a batch's indices");
  if (log.unit_bytes % sizeof(uint4) == 0) {
    launch_gather<uint4>(log, sorted.positions, count, values, stream);
  } else if (log.unit_bytes % sizeof(std::uint32_t) == 0) {
    launch_gather<std::uint32_t>(log, sorted.positions, count, values, stream);
  } else {
    launch_gather<std::uint8_t>(log, sorted.positions, count, values, stream);
  }
}

}  // namespace pmgpu::detail
