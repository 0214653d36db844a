#include <cooperative_groups.h>

#include "base/sizes.hpp"
#include "bench/kernels/record_kernels.hpp"
#include "gpu/kernels/launch.cuh"

namespace pmgpu::bench {
namespace {

namespace cg = cooperative_groups;
using namespace detail;

constexpr unsigned kMostThreads = 256;

template <class Kernel, class... Arguments>
void fill_gpu_with(Kernel kernel, const Arguments&... arguments) {
  int grid = 0;
  int block = 0;
  check_cuda(cudaOccupancyMaxPotentialBlockSize(&grid, &block, kernel, 0, kMostThreads),
             "size a grid");
  launch("launch a kernel", kernel, {static_cast<unsigned>(grid), static_cast<unsigned>(block)},
         arguments...);
}

__global__ void append_samples_kernel(AppendRef log, Samples samples, std::uint64_t count,
                                      Waits waits, int* wrong) {
  const auto grid = cg::this_grid();
  const auto warp = cg::tiled_partition<kWarpSize>(cg::this_thread_block());
  Receipt receipt;
  for (auto i = grid.thread_rank() / kWarpSize; i < count; i += grid.size() / kWarpSize) {
    receipt = log.append(warp, samples[i]);
    if (!receipt || (waits == Waits::for_each && !log.wait(warp, receipt))) *wrong = 1;
  }
  if (!log.wait(warp, receipt)) *wrong = 1;
}

__global__ void insert_samples_kernel(KeyedRef store, Samples samples, Range keys, int* wrong) {
  constexpr unsigned kLanes = 16;
  const auto grid = cg::this_grid();
  const auto lanes = cg::tiled_partition<kLanes>(cg::this_thread_block());
  Receipt receipt;
  for (auto i = grid.thread_rank() / kLanes; i < keys.count; i += grid.size() / kLanes) {
    const SampleKey key = SampleKey::of(keys.first + i);
    receipt = store.insert(lanes, ByteView::of(key), samples[key.number]);
    if (!receipt) *wrong = 1;
  }
  if (!store.wait(lanes, receipt)) *wrong = 1;
}

/// Each lane has a value, and the warp reads them in turn. Values have 32 words at most.
template <class Find>
__device__ void sum_values(std::uint64_t count, std::uint64_t* sum, Find find) {
  const auto grid = cg::this_grid();
  const auto warp = cg::tiled_partition<kWarpSize>(cg::this_thread_block());
  std::uint64_t own = 0;
  for (auto i = grid.thread_rank(); i - warp.thread_rank() < count; i += grid.size()) {
    const ByteView found = i < count ? find(i) : ByteView();
    for (int lane = 0; lane < int{kWarpSize}; ++lane) {
      const ByteView value = warp.shfl(found, lane);
      if (warp.thread_rank() < value.size / 8)
        own += static_cast<const std::uint64_t*>(value.data)[warp.thread_rank()];
    }
  }
  GpuMachine::add(*sum, own);
}

__device__ ByteView find_sample(const KeyedRef& store, std::uint64_t turn, std::uint64_t keys) {
  return store.find(ByteView::of(SampleKey::of(sought_key(turn, keys))));
}

__global__ void look_up_kernel(KeyedRef store, std::uint64_t keys, std::uint64_t lookups,
                               std::uint64_t* sum) {
  sum_values(lookups, sum, [&](std::uint64_t turn) { return find_sample(store, turn, keys); });
}

__global__ void find_samples_kernel(KeyedRef store, std::uint64_t keys, ByteView* places,
                                    std::uint64_t count) {
  const auto grid = cg::this_grid();
  for (auto turn = grid.thread_rank(); turn < count; turn += grid.size())
    places[turn] = find_sample(store, turn, keys);
}

__global__ void load_values_kernel(const ByteView* places, std::uint64_t count,
                                   std::uint64_t* sum) {
  sum_values(count, sum, [&](std::uint64_t turn) { return places[turn]; });
}

}  // namespace

void append_samples(AppendRef log, Samples samples, std::uint64_t count, Waits waits, int* wrong) {
  fill_gpu_with(append_samples_kernel, log, samples, count, waits, wrong);
}

void insert_samples(KeyedRef store, Samples samples, Range keys, int* wrong) {
  fill_gpu_with(insert_samples_kernel, store, samples, keys, wrong);
}

void find_samples(KeyedRef store, std::uint64_t keys, std::span<ByteView> places) {
  fill_gpu_with(find_samples_kernel, store, keys, places.data(), places.size());
}

void look_up_samples(KeyedRef store, std::uint64_t keys, std::uint64_t lookups,
                     std::uint64_t* sum) {
  fill_gpu_with(look_up_kernel, store, keys, lookups, sum);
}

void load_values(std::span<const ByteView> places, std::uint64_t* sum) {
  fill_gpu_with(load_values_kernel, places.data(), places.size(), sum);
}

}  // namespace pmgpu::bench
