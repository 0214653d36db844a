#pragma once

#include <cooperative_groups.h>

#include <memory>

#include "access/windows/windows.hpp"
#include "gpu/kernels/launch.cuh"
#include "gpu/processor/gpu_processor.hpp"
#include "graph/traverse/worklist.hpp"

namespace pmgpu::detail {

inline constexpr unsigned kOperatorThreads = 256;
inline constexpr unsigned kOperatorWarps = kOperatorThreads / kWarpSize;
/// Small, so that the resident thread blocks read one narrow, advancing band of the lists: reads
/// over PCIe slow down tenfold when they scatter over gigabytes.
inline constexpr unsigned kBlocksPerCta = 32;

__device__ inline void add_warp_sum(std::uint64_t& total, std::uint64_t value) {
  for (unsigned step = kWarpSize / 2; step > 0; step /= 2) {
    value += __shfl_down_sync(kWholeWarp, value, step);
  }
  if (threadIdx.x % kWarpSize == 0 && value != 0) relaxed::add(total, value);
}

/// A thread fetches each word; its warp then takes the words that have work, a lane to a vertex.
template <class Step>
__global__ void __launch_bounds__(kOperatorThreads)
    scan_kernel(Vertex vertices, Step step, Tally* tally) {
  const std::uint32_t word = (blockIdx.x * kOperatorThreads) + threadIdx.x;
  const unsigned lane = threadIdx.x % kWarpSize;
  const std::uint32_t existing = bits_below(vertices, word);
  const std::uint32_t candidates = existing != 0 ? step.candidates(word) & existing : 0;

  std::uint32_t chosen = 0;
  std::uint64_t cost = 0;
  std::uint64_t extra = 0;
  const unsigned busy_lanes = __ballot_sync(kWholeWarp, candidates != 0);
  for (unsigned busy = busy_lanes; busy != 0; busy &= busy - 1) {
    const unsigned holder = lowest_bit(busy);
    StepResult result;
    if (((__shfl_sync(kWholeWarp, candidates, static_cast<int>(holder)) >> lane) & 1U) != 0) {
      result = step(((word - lane + holder) * kWordBits) + lane);
    }
    cost += result.cost;
    extra += result.extra;
    const std::uint32_t votes = __ballot_sync(kWholeWarp, result.chosen);
    if (lane == holder) chosen = votes;
  }
  if (existing != 0) step.finish(word, candidates, chosen);
  if (busy_lanes == 0) return;
  add_warp_sum(tally->candidates, count_bits(candidates));
  add_warp_sum(tally->chosen, count_bits(chosen));
  add_warp_sum(tally->cost, cost);
  add_warp_sum(tally->extra, extra);
}

/// A warp takes a block. It loads the marked tiles together, each as one aligned request, and then
/// every lane decodes one tile from shared memory. The thread blocks for `cached` are spread evenly
/// among the others, so the link is never idle for them.
template <class Visit>
__global__ void __launch_bounds__(kOperatorThreads)
    traverse_kernel(Window on_medium, Window cached, Pass pass, Visit visit) {
  constexpr unsigned kLanesPerTile = kTileBytes / sizeof(uint4);
  constexpr unsigned kLoads = kBlockBytes / (kWarpSize * sizeof(uint4));
  // The extra word puts each lane's tile in another bank.
  __shared__ std::array<std::array<std::uint32_t, kTileWords + 1>, kOperatorThreads> shared;
  const unsigned lane = threadIdx.x % kWarpSize;
  const unsigned warp = threadIdx.x / kWarpSize;
  auto* const tiles = &shared[std::size_t{warp} * kWarpSize];

  const std::uint64_t cached_ctas = ceil_div(cached.blocks, kBlocksPerCta);
  const std::uint64_t cached_before = blockIdx.x * cached_ctas / gridDim.x;
  const bool is_cached = (blockIdx.x + 1) * cached_ctas / gridDim.x > cached_before;
  const Window window = is_cached ? cached : on_medium;
  const std::uint64_t cta = is_cached ? cached_before : blockIdx.x - cached_before;

  const std::uint64_t first = (cta * kBlocksPerCta) + warp;
  const std::uint64_t own = first + (std::uint64_t{lane} * kOperatorWarps);
  std::uint32_t own_marks = 0;
  if (lane < kBlocksPerCta / kOperatorWarps && own < window.blocks) {
    own_marks = pass.tiles.words[window.first_block + own];
    if (own_marks != 0) pass.tiles.words[window.first_block + own] = 0;
  }

  for (unsigned busy = __ballot_sync(kWholeWarp, own_marks != 0); busy != 0; busy &= busy - 1) {
    const std::uint64_t block = first + (std::uint64_t{lowest_bit(busy)} * kOperatorWarps);
    const std::uint32_t marks =
        __shfl_sync(kWholeWarp, own_marks, static_cast<int>(lowest_bit(busy)));
    const auto* const source = reinterpret_cast<const uint4*>(window.data + (block * kBlockBytes));
    const auto tile_of = [&](unsigned load) { return ((load * kWarpSize) + lane) / kLanesPerTile; };

    std::array<uint4, kLoads> loaded{};
#pragma unroll
    for (unsigned load = 0; load < kLoads; ++load) {
      if (((marks >> tile_of(load)) & 1U) != 0) loaded[load] = source[(load * kWarpSize) + lane];
    }
#pragma unroll
    for (unsigned load = 0; load < kLoads; ++load) {
      std::uint32_t* const target = &tiles[tile_of(load)][std::size_t{4} * (lane % kLanesPerTile)];
      target[0] = loaded[load].x;
      target[1] = loaded[load].y;
      target[2] = loaded[load].z;
      target[3] = loaded[load].w;
    }
    __syncwarp();
    if (((marks >> lane) & 1U) != 0) {
      const std::uint64_t tile = ((window.first_block + block) * kTilesPerBlock) + lane;
      visit_tile(pass, tile, first_owner(pass.index, tile), tiles[lane].data(), visit);
    }
    __syncwarp();
  }
}

/// A thread takes a vertex. No thread writes a round's entry in the counts during that round, so
/// all leave the loop together.
template <class Step>
__global__ void __launch_bounds__(kOperatorThreads) rounds_kernel(Rounds<Step> rounds) {
  constexpr unsigned kHeldPerThread = 8;
  // Neighbouring warps lie in different blocks, which spreads a short list over the whole GPU.
  const unsigned warp = ((threadIdx.x / kWarpSize) * gridDim.x) + blockIdx.x;
  const unsigned thread = (warp * kWarpSize) + (threadIdx.x % kWarpSize);
  WorklistCounts& counts = *rounds.work.counts;
  std::uint64_t bytes_read = 0;
  for (Round round = counts.round(rounds.first); rounds.may_run(round);
       round = counts.round(round.number + 1)) {
    if (thread == 0) counts.book(round);
    bytes_read += rounds.template take<kHeldPerThread>(round, thread, round.count,
                                                       gridDim.x * kOperatorThreads);
    cooperative_groups::this_grid().sync();
  }
  add_warp_sum(counts.bytes_read, bytes_read);
}

/// The operators of operators.hpp, on a GpuProcessor's stream. Only scan() waits.
class GpuOperators {
 public:
  /// As many as the layout keeps in a list's first tile.
  static constexpr unsigned kMostHeads = kGapsPerPack;
  static constexpr std::uint64_t kLongestLoneList = kLongestLoneListOnGpu;
  static constexpr std::uint64_t kLeastRead = kTileBytes;

  explicit GpuOperators(const std::shared_ptr<Processor>& gpu)
      : gpu_(std::static_pointer_cast<GpuProcessor>(gpu)),
        tally_(gpu_->allocate(sizeof(Tally), "a counter")) {}

  template <class Step>
  Tally scan(Vertex vertices, const Step& step) const {
    Tally tally;
    if (vertices == 0) return tally;
    const DeviceScope scope(gpu_->device());
    gpu_->fill(tally_.get(), 0, sizeof tally);
    const auto grid =
        static_cast<unsigned>(ceil_div(vertices, std::uint64_t{kWordBits} * kOperatorThreads));
    launch("launch a scan of the vertices", scan_kernel<Step>,
           {grid, kOperatorThreads, gpu_->stream()}, vertices, step,
           reinterpret_cast<Tally*>(tally_.get()));
    gpu_->download(tally_.get(), std::as_writable_bytes(std::span(&tally, 1)));
    return tally;
  }

  template <class Visit>
  void traverse(const Window& on_medium, const Window& cached, const Pass& pass,
                const Visit& visit) const {
    const DeviceScope scope(gpu_->device());
    const auto grid = static_cast<unsigned>(ceil_div(on_medium.blocks, kBlocksPerCta) +
                                            ceil_div(cached.blocks, kBlocksPerCta));
    launch("launch a traversal of the lists", traverse_kernel<Visit>,
           {grid, kOperatorThreads, gpu_->stream()}, on_medium, cached, pass, visit);
  }

  template <class Step>
  void run_rounds(const Rounds<Step>& rounds) const {
    const DeviceScope scope(gpu_->device());
    int multiprocessors = 0;
    check_cuda(
        cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, gpu_->device()),
        "count the multiprocessors");
    // Before 12.3, nvcc garbles designated initializers in the arguments of a dependent call.
    LaunchShape shape{static_cast<unsigned>(multiprocessors), kOperatorThreads, gpu_->stream()};
    shape.cooperative = true;
    launch("launch rounds of a thin frontier", rounds_kernel<Step>, shape, rounds);
  }

 private:
  std::shared_ptr<GpuProcessor> gpu_;
  Address tally_;
};

}  // namespace pmgpu::detail
